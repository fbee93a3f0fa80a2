"""Unmasking a clip: steadied faces -> holes -> fills -> frames."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from unmask.conventions import seed_of
from unmask.errors import UnmaskError
from unmask.faces.finder import FaceAnalyser
from unmask.faces.outcomes import BARE, NO_OUTLINE, OUTSIDE_MASK, TOO_SMALL, UNMASKED, UNSURE
from unmask.inpainters import Inpainter
from unmask.io.results import Record
from unmask.io.video import VideoReader
from unmask.video.edits import EditedFrame, Progress, TrackedFace
from unmask.video.filling import Filler, Patch
from unmask.video.holes import holes_of
from unmask.video.memory import Memory
from unmask.video.motion import Motion
from unmask.video.saving import EDITED, save_clip
from unmask.video.smoothing import Subject
from unmask.video.subjects import subjects_of
from unmask.video.tracking import LONGEST_ABSENCE


@dataclass(frozen=True)
class UnmaskedVideo:
    """Iterate over its frames, or `save` it; each does the work afresh.

    The new pixels are a guess, never evidence of who someone is. The mouth does not follow the speech.
    """

    path: Path
    inpainter: Inpainter
    analyser: FaceAnalyser
    grow: float | None
    min_face: float
    masks: Path | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        seed_of(self.seed, "")

    def __iter__(self) -> Iterator[EditedFrame]:
        return self.frames(VideoReader(self.path), Progress())

    def save(self, path: str | Path) -> Record:
        """Write it with its sound, marked as partly generated. Gives `frames`, `faces` and any `problem`."""
        path = Path(path)
        if path.suffix.lower() != ".mp4":
            raise UnmaskError(f"a video is written as MP4, so {path} must end in .mp4")
        if path.exists() and any(x and x.exists() and path.samefile(x) for x in (self.path, self.masks)):
            raise UnmaskError(f"{path} is the input; name another file")
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=path.parent) as workshop:
            return save_clip(self.frames, self.path, {EDITED: path}, Path(workshop), generated=True)

    def frames(self, video: VideoReader, progress: Progress) -> Generator[EditedFrame]:
        """An `Editor`. Frames wait until each of their faces has come to its next key frame."""
        fillers: dict[int, Filler] = {}
        last_filled = dict.fromkeys(progress.memories, progress.frames)
        waiting: deque[tuple[EditedFrame, list[Patch]]] = deque()
        for moment, subjects in subjects_of(video, self.analyser, self.min_face, progress, self.masks):
            holes = holes_of(moment, subjects, self.grow, self.inpainter.frame)
            hidden, patches = np.zeros(moment.frame.shape, bool), []
            for _, hole in holes:
                hidden[hole.region] |= hole.opacity > 0
            earlier, fillers = fillers, {}
            for subject, hole in holes:
                if subject and subject.analysis:
                    track = subject.track
                    filler = earlier.pop(track, None) or self._filler(track, progress.memories.setdefault(track, {}))
                    fillers[track], last_filled[track] = filler, moment.number
                    pose = subject.analysis.landmarks, subject.motion, subject.visibility
                    patches.append(filler.add(moment.pixels, hidden, hole, *pose))
                else:  # a user's mask where no face was found
                    patches.append(
                        self._filler(0, {}).add(moment.pixels, hidden, hole, hole.frame.centre[None], Motion())
                    )
            for filler in earlier.values():
                filler.hold()
            for track in [x for x, last in last_filled.items() if moment.number - last > 2 * LONGEST_ABSENCE]:
                del last_filled[track], progress.memories[track]
            faces = [TrackedFace(x.track, x.face, self._outcome(x, x.track in fillers)) for x in subjects]
            waiting.append((EditedFrame(moment.number, moment.frame, moment.frame.pixels, hidden, faces), patches))
            while waiting and all(patch.fill is not None for patch in waiting[0][1]):
                yield _pasted(*waiting.popleft())
        for filler in fillers.values():
            filler.hold()
        while waiting:
            yield _pasted(*waiting.popleft())

    def _filler(self, track: int, arrays: dict[str, np.ndarray]) -> Filler:
        seed = int(np.random.default_rng([self.seed, track]).integers(2**63))
        return Filler(self.inpainter, self.analyser.runtime, seed, Memory(arrays))

    def _outcome(self, subject: Subject, is_filled: bool) -> str:
        if is_filled:
            return UNMASKED
        if self.masks or not subject.is_masked:
            return OUTSIDE_MASK if self.masks else BARE
        return TOO_SMALL if not subject.analysis else NO_OUTLINE if subject.is_upright else UNSURE


def _pasted(frame: EditedFrame, patches: list[Patch]) -> EditedFrame:
    """No grain is added, as a photo's would be: it would shimmer."""
    canvas = frame.pixels.copy() if patches else frame.pixels
    for patch in patches:
        assert patch.fill is not None
        hole = patch.hole
        fill = hole.frame.uncrop(patch.fill, hole.region, cv2.BORDER_REPLICATE, sharp=True)
        canvas[hole.region] = cv2.blendLinear(fill, canvas[hole.region], hole.opacity, 1 - hole.opacity)
    return replace(frame, pixels=canvas)
