"""Finding faces in a folder or a video: results.jsonl, annotated pictures and index.html."""

import itertools
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from unmask.errors import UnmaskError
from unmask.faces.drawing import draw_faces
from unmask.faces.face import LABELS, FaceFinder
from unmask.io.files import atomic_write
from unmask.io.images import Photo, encode_thumbnail
from unmask.io.results import RESULTS, Record, read_records
from unmask.io.video import VideoFrame, VideoReader, is_video, write_video
from unmask.jobs.folders import (
    BATCH_PIXELS,
    FAILED,
    NO_FACE,
    OK,
    FolderJob,
    Summary,
    checksum,
    process_folder,
    refuse_inside,
)
from unmask.jobs.journals import PATTERNS, journal_paths, merge_journals, open_journal, write_line
from unmask.jobs.runs import SETTINGS, RunOptions, open_run
from unmask.parallel import launched_processes, prefetch_map, read_ahead
from unmask.reports.gallery import DETECT, GALLERY_FILES, INDEX, write_gallery
from unmask.reports.previews import LARGEST_JPEG, write_previews
from unmask.reports.writers import REPORT_FILES

log = logging.getLogger(__name__)

VIDEO = "video.mp4"


def detect_folder(
    find: FaceFinder,
    input: str | Path,
    output: str | Path,
    threshold: float = 0,
    annotate: bool = True,
    options: RunOptions | None = None,
    report: Callable[[Summary], None] | None = None,
) -> Summary:
    """`find` gives faces with labels. Those under `threshold` are kept as `weak_faces`, for `report` to score."""
    input, output = Path(input), Path(output)
    if videos := [
        path for path in input.rglob("*") if is_video(path) and output.resolve() not in path.resolve().parents
    ]:
        log.warning("%d videos are left out, such as %s; give each as input=", len(videos), videos[0])

    def save(name: str, photo: Photo, faces: list[Record]) -> Record:
        outcome = _outcome([face for face in faces if face["score"] >= threshold])
        if annotate:
            annotated = replace(photo, pixels=draw_faces(photo.pixels, outcome["faces"]))
            with atomic_write(output / "images" / f"{name}.jpg") as temporary:
                temporary.write_bytes(encode_thumbnail(annotated, LARGEST_JPEG))
            outcome |= write_previews(output, name, {"annotated": annotated}, [x["box"] for x in outcome["faces"]])
        weak = [face for face in faces if face["score"] < threshold]
        return outcome | {"weak_faces": weak} if weak else outcome

    def finish(summary: Summary) -> None:
        if annotate:
            write_gallery(output, DETECT)
        if report:
            report(summary)

    job = FolderJob("detect", lambda _, photo: photo, partial(_find_records, find), save, [".jpg"] * annotate)
    job = replace(job, finish=finish, finish_writes=[*GALLERY_FILES * annotate, *REPORT_FILES * bool(report)])
    return process_folder(input, output, job, _with_video(options, None))


def detect_video(
    find: FaceFinder, input: str | Path, output: str | Path, annotate: bool = True, options: RunOptions | None = None
) -> str | None:
    """Write a line for each frame. Gives the reason if not all could be read; a last line then holds it too."""
    input, output = Path(input), Path(output)
    if launched_processes() > 1:
        raise UnmaskError("a video is read by one process; run it without a launcher")
    refuse_inside(input, output)
    options = _with_video(options, [input.name, input.stat().st_size])
    options = replace(options, settings={**(options.settings or {}), "checksum of the input": checksum([input])})
    video = VideoReader(input)
    with open_run(output / SETTINGS, "detect", options, [*PATTERNS, *[VIDEO, INDEX] * annotate]) as run:
        run.start([input])
        if run.resuming:
            merge_journals(output)
        _detect_frames(find, input, video, output, annotate, options)
        if annotate:
            seen = any(record["faces"] for record in read_records(output / RESULTS))
            outcome = {"status": FAILED if video.problem else OK if seen else NO_FACE, "reason": video.problem or ""}
            clip = {"input": input.name, "name": input.stem, "video": VIDEO, "faces": [], **outcome}
            write_gallery(output, DETECT, [clip])
    return video.problem


def _detect_frames(
    find: FaceFinder, input: Path, video: VideoReader, output: Path, annotate: bool, options: RunOptions
) -> None:
    # Resuming finds no face twice, but a video file cannot be continued, so earlier frames are drawn again.
    earlier = (record["faces"] for path in journal_paths(output) for record in read_records(path) if "frame" in record)
    names: list[str] = []

    def work(frames: list[VideoFrame]) -> Iterable[tuple[VideoFrame, list[Record]]]:
        known = list(itertools.islice(earlier, len(frames)))
        return zip(frames, known + _find_records(find, frames[len(known) :]), strict=True)

    with ExitStack() as stack:
        journal = stack.enter_context(open_journal(output))
        add_frame = stack.enter_context(write_video(output / VIDEO, video.rate)) if annotate else None

        def note(name: str, outcome: Record) -> None:
            write_line(journal, {"input": input.name, "name": name, **outcome})
            names.append(name)

        def save(found: tuple[VideoFrame, list[Record]]) -> None:
            (frame, faces), number = found, len(names)
            if add_frame:
                add_frame(replace(frame, pixels=draw_faces(frame.pixels, faces)))
            note(f"{input.stem}/{number}", {"frame": number, "seconds": round(frame.seconds, 3), **_outcome(faces)})

        workers, batches = int(options.overlap), read_ahead(_batches(iter(video), options.batch_size), options.overlap)
        saved = prefetch_map(save, itertools.chain.from_iterable(map(work, batches)), workers, 4)
        for _ in tqdm(stack.enter_context(closing(saved)), total=video.frames, unit="frame", disable=None, leave=False):
            pass
        if video.problem:
            note(input.stem, {"status": FAILED, "reason": video.problem, "faces": []})
    merge_journals(output, names, finished=True)


def count_faces(faces: Iterable[Record]) -> dict[str, int]:
    counts = Counter(face["label"] for face in faces)
    return {label: counts[label] for label in LABELS}


def _outcome(faces: list[Record]) -> Record:
    return {"status": OK if faces else NO_FACE, "counts": count_faces(faces), "faces": faces}


def _find_records(find: FaceFinder, pictures: Sequence[Photo | VideoFrame]) -> list[list[Record]]:
    found = find([x.visible_pixels if isinstance(x, Photo) else x.pixels for x in pictures]) if pictures else []
    return [[face.record() for face in faces] for faces in found]


def _with_video(options: RunOptions | None, video: object) -> RunOptions:
    """So that a run is never resumed with another video, or with photos in its place."""
    options = options or RunOptions()
    return replace(options, settings={**(options.settings or {}), "video": video})


def _batches(frames: Iterator[VideoFrame], most: int) -> Iterator[list[VideoFrame]]:
    for first in frames:
        count = min(most, BATCH_PIXELS * 3 // first.pixels.size)
        yield [first, *itertools.islice(frames, max(count - 1, 0))]
