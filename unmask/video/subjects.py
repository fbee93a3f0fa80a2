"""From a file to its frames, each with its steadied faces."""

from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

from unmask.conventions import BLANK
from unmask.errors import UnmaskError
from unmask.faces.finder import FaceAnalyser
from unmask.io.video import VideoReader, is_video
from unmask.parallel import prefetch_map
from unmask.video.edits import Progress
from unmask.video.smoothing import Subject, smoothed
from unmask.video.tracking import Moment, Tracker


def subjects_of(
    video: VideoReader, analyser: FaceAnalyser, min_face: float, progress: Progress, masks: Path | None = None
) -> Iterator[tuple[Moment, list[Subject]]]:
    """From where `progress` stands. Nothing under the user's `masks`, a video that is white on the hole, is seen."""
    moments = _moments(video, progress.frames, masks)
    ahead = prefetch_map(lambda _: next(moments, None), count(), int(analyser.runtime.tuned), 2)
    tracker = Tracker(analyser, min_face, progress.present)
    return smoothed(tracker(filter(None, takewhile(bool, ahead))), len(progress.tracks))


def _moments(video: VideoReader, first: int, masks: Path | None) -> Iterator[Moment]:
    if masks and not is_video(masks):
        raise UnmaskError(f"the mask of a video must be a video too, which {masks} is not")
    holes = VideoReader(masks).yuv_frames(first) if masks else None
    for number, frame in enumerate(video.yuv_frames(first), first):
        if holes is None:
            yield Moment(number, frame, frame.pixels)
            continue
        if (picture := next(holes, None)) is None:
            raise UnmaskError(f"the mask {masks} ends after {number} frames, before its video does")
        hole = picture.mask
        if hole.shape != frame.shape:
            raise UnmaskError("the mask is {1}x{0} but the video is {3}x{2}".format(*hole.shape, *frame.shape))
        if hole[0].all() and hole.mean() > 0.5:
            raise UnmaskError(f"the mask {masks} looks inverted; save the hole in white on black")
        pixels = frame.pixels.copy()
        pixels[hole] = BLANK
        yield Moment(number, frame, pixels, hole)
