"""Running an edit to its files, in parts, so that a killed run goes on from the last whole one."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from itertools import chain, groupby
from pathlib import Path

from tqdm import tqdm

from unmask.io.mp4 import join_parts, write_part
from unmask.io.ownership import remove
from unmask.io.results import Record
from unmask.io.video import VideoReader
from unmask.io.yuv import YuvFrame
from unmask.video.edits import EditedFrame, Editor, Progress

PART_FRAMES = 100
EDITED, MASK, SOURCE = "edited", "mask", "source"
_PICTURES: dict[str, Callable[[EditedFrame], YuvFrame]] = {
    EDITED: lambda frame: frame.source.edited(frame.pixels, frame.mask),
    MASK: lambda frame: frame.source.showing(frame.mask),
    SOURCE: lambda frame: frame.source,
}


def save_clip(
    edit: Editor,
    source: Path,
    targets: Mapping[str, Path],
    workshop: Path,
    generated: bool,
    fingerprint: str | None = None,
    preview: Callable[[EditedFrame], object] = lambda _: None,
) -> Record:
    """Write the `targets`, keyed by EDITED, MASK or SOURCE, by way of files in the folder `workshop`.

    Gives `frames`, `seconds`, `frames_changed`, `faces`, and the `problem` of a file that could not all be read.
    `preview` gets each frame that has more faces than any before it.
    """
    video, checkpoint = VideoReader(source), workshop / "progress.npz"
    progress = Progress.load(checkpoint, fingerprint)

    def part(kind: str, number: int) -> Path:
        return workshop / f"{kind}-{number}.mp4"

    if not all(part(kind, number).is_file() for kind in targets for number in range(len(progress.parts))):
        progress = Progress(fingerprint)
    bar = tqdm(desc=source.name, total=video.frames, initial=progress.frames, unit="frame", disable=None, leave=False)
    with bar, closing(frames := edit(video, progress)):
        for _, run in groupby(frames, lambda frame: frame.number // PART_FRAMES):
            first = next(run)
            progress.save(checkpoint, first)
            with ExitStack() as stack:
                number = len(progress.parts)
                adders = {x: stack.enter_context(write_part(part(x, number), video, x == MASK)) for x in targets}
                for frame in chain([first], run):
                    for kind, add in adders.items():
                        add(_PICTURES[kind](frame))
                    if (count := len(frame.faces) + frame.mask.any()) > progress.most_faces:
                        progress.most_faces = int(count)
                        preview(frame)
                    progress.add(frame)
                    bar.update()
            progress.parts.append(first.seconds)
    for kind, target in targets.items():
        parts = [(part(kind, number), seconds) for number, seconds in enumerate(progress.parts)]
        join_parts(target, parts, video, kind != MASK, generated and kind == EDITED and progress.changed > 0)
    for path in list(workshop.glob("*.*")):
        remove(path)
    record = {"frames": progress.frames, "seconds": round(progress.seconds, 3), "frames_changed": progress.changed}
    return record | {"faces": progress.tracks} | ({"problem": video.problem} if video.problem else {})
