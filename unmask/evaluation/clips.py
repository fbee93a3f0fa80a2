"""Clips matched by relative name, and one clip scored in all its versions, a frame at a time."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from statistics import fmean, median

import numpy as np

from unmask.conventions import Pixels
from unmask.errors import UnmaskError
from unmask.evaluation.catalog import MASKED_INPUT, TRUTH, Score, metric_of
from unmask.evaluation.flicker import Flicker
from unmask.evaluation.pairing import Case, Folders, Problem
from unmask.evaluation.realism import square
from unmask.evaluation.scorer import Scorer
from unmask.io.files import comparable, find_media
from unmask.io.results import RESULTS
from unmask.io.video import VideoReader

FLICKER = "flicker"
QUICK_METRICS = ("psnr", "mae", "edges", "iou", "dice")  # scored on every frame
SLOW_STEP = 12  # frames between those that the other metrics score
STRIP_FRAMES, STRIP_SIDE = 6, 128


@dataclass(frozen=True)
class ClipScores:
    name: str
    frames: int
    scores: dict[str, dict[str, Score]]  # by row, then key
    strips: dict[str, list[Pixels]]  # each row's consecutive frames, where the first flickers most
    strip_end: int


class Clips:
    """As `Cases` is for pictures. Where every path is a file, they are one clip whatever their names."""

    def __init__(self, folders: Folders) -> None:
        methods, predicted, self.has_pictures = dict(folders.methods), dict(folders.pred_masks), True
        for name, folder in folders.methods.items():
            run = folder.parent if folder.name == "images" else folder
            if (run / RESULTS).is_file() and (run / "videos").is_dir():  # `unmask sample` or `synth` wrote it
                methods[name] = run / "videos"
                predicted.setdefault(name, run / "masks")
            self.has_pictures &= methods[name].parent != folder and bool(find_media(folder)[0])
        self.folders = folders = replace(folders, methods=methods, pred_masks=predicted)
        required = [x for x in (folders.truth, *methods.values(), folders.masks, folders.masked) if x]
        are_files = all(path.is_file() for path in required)
        self._files = {
            folder: {required[0].stem if are_files else comparable(n): x for n, x in find_media(folder)[1].items()}
            for folder in (*required, *predicted.values())
        }
        self.names: list[str] = []
        self.unmatched: list[Problem] = []
        for name in sorted({name for folder in required for name in self._files[folder]}):
            if lacking := [str(folder) for folder in dict.fromkeys(required) if name not in self._files[folder]]:
                self.unmatched.append(Problem(name, f"missing from {', '.join(lacking)}"))
            else:
                self.names.append(name)
        # A stray video among pictures is no reason for a report.
        has_clips = any(self._files[folder] for folder in methods.values())
        self.is_wanted = bool(self.names) or (has_clips and not self.has_pictures)

    def read(self, name: str) -> Iterator[Case]:
        """Each frame. Raises UnmaskError if the files differ in size or length."""
        folders = self.folders
        rows = folders.methods | ({MASKED_INPUT: folders.masked} if folders.masked and folders.baselines else {})
        predicted = {row: folder for row, folder in folders.pred_masks.items() if name in self._files[folder]}
        used = [x for x in dict.fromkeys([folders.truth, *rows.values(), folders.masks, *predicted.values()]) if x]
        paths = [self._files[folder][name] for folder in used]
        for number, frames in enumerate(zip_longest(*(VideoReader(path).yuv_frames() for path in paths))):
            for path, frame in zip(paths, frames, strict=True):
                if frame is None:
                    raise UnmaskError(f"{path} ends after {number} frames, before the clip's other files do")
                if frame.shape != frames[0].shape:
                    sizes = [f"{x.shape[1]}x{x.shape[0]}" for x in (frame, frames[0])]
                    raise UnmaskError(f"{path} is {sizes[0]} but {paths[0]} is {sizes[1]}")
            of = dict(zip(used, frames, strict=True))
            yield Case(
                name,
                {row: of[folder].pixels for row, folder in rows.items()},
                of[folders.truth].pixels if folders.truth else None,
                of[folders.masks].mask if folders.masks else None,
                {row: of[predicted[row]].mask if row in predicted else "it has no mask" for row in folders.pred_masks},
            )


def score_clip(
    name: str, frames: Iterator[Case], quick: Scorer, slow: Scorer, with_flicker: bool, with_strips: bool
) -> ClipScores:
    """Frames whose true mask is empty are passed over. Without true masks, flicker is taken in the predicted ones."""
    values: dict[str, dict[str, list[Score]]] = defaultdict(lambda: defaultdict(list))
    meters: dict[str, Flicker] = defaultdict(Flicker)
    recent: deque[dict[str, Pixels]] = deque(maxlen=STRIP_FRAMES)
    strips: dict[str, list[Pixels]] = {}
    number = scored = strip_end = 0
    worst = -1.0
    for number, case in enumerate(frames):
        if case.hole is None or case.hole.any():
            for scorer in (quick, slow) if scored % SLOW_STEP == 0 else (quick,):
                for row, scores in scorer(case).scores.items():
                    for key, score in scores.items():
                        values[row][key].append(score)
            scored += 1
        hole = next((x for x in (case.hole, *case.predicted_holes.values()) if isinstance(x, np.ndarray)), None)
        recent.append(case.rows | ({} if case.truth is None else {TRUTH: case.truth}))
        flickers = {row: meters[row](pixels, hole) for row, pixels in recent[-1].items() if with_flicker}
        for row, flicker in flickers.items():
            values[row][FLICKER] += [] if flicker is None else [flicker]
        first = next(iter(flickers.values()), None) if with_strips else None
        if first is not None and hole is not None and hole.any() and (first > worst or number < STRIP_FRAMES):
            strips = {row: [square(x[row], hole, STRIP_SIDE) for x in recent] for row in recent[-1]}
            worst, strip_end = max(first, worst), number
    if not scored:
        raise UnmaskError("its mask is empty in every frame")
    means = {row: {key: _over_frames(key, x) for key, x in keys.items()} for row, keys in values.items()}
    return ClipScores(name, number + 1, means, strips, strip_end)


def _over_frames(key: str, scores: list[Score]) -> Score:
    if finite := [x for x in scores if not isinstance(x, str) and math.isfinite(x)]:
        return median(finite) if metric_of(key).median else fmean(finite)
    return scores[0] if scores else "it has under three frames"
