"""The only place that reads and writes video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from unmask.conventions import Pixels
from unmask.errors import UnmaskError
from unmask.io.files import atomic_write

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"}
    | {".3gp", ".ogv", ".h264", ".mjpeg"}
)
_SLACK = 0.1  # seconds, besides one frame, by which a whole file may fall short of its stated length
_TICK = Fraction(1, 90_000)
_BT709, _UNSPECIFIED = 1, 2
# By their numbers in ITU-T H.273. Any other is written as BT.709.
_MATRICES = {_BT709: "ITU709", _UNSPECIFIED: "ITU601", 5: "ITU601", 6: "ITU601", 9: "BT2020"}


@dataclass(frozen=True)
class VideoColour:
    """What the pixels mean, by the numbers of ITU-T H.273. They are passed on as they are, HDR included."""

    primaries: int = _UNSPECIFIED
    transfer: int = _UNSPECIFIED
    matrix: int = _BT709  # left unspecified, players guess it from the size, alike for the input and the result


@dataclass(frozen=True)
class VideoFrame:
    pixels: Pixels  # square, and the way up that a player shows
    seconds: float
    colour: VideoColour = VideoColour()


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()


class VideoReader:
    """Iterating gives every frame that can be read; `problem` then says if the file was cut or damaged."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._container = av.open(f"file:{path}")
        except av.FFmpegError as error:
            raise UnmaskError(f"cannot read {path}: it is not a video, or its end is cut off") from error
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self._container.close()
            raise UnmaskError(f"cannot read {path}: it has no video in a known format")
        self._stream = stream
        self.rate = Fraction(float(stream.guessed_rate or 25)).limit_denominator(1001)
        self.frames = stream.frames or None
        self.problem: str | None = None

    def __iter__(self) -> Iterator[VideoFrame]:
        count, start, seconds, display = 0, None, -1.0, None
        with self._container:
            for frame in self._decode():
                time = frame.time or 0.0
                start = time if start is None else start
                # Raw streams have no times, and joined ones jump back.
                seconds = time - start if time - start > seconds else seconds + 1 / float(self.rate)
                display = _display_matrix(frame) if display is None else display
                width = round(frame.width * float(self._stream.sample_aspect_ratio or 1))
                pixels = _as_displayed(frame.to_ndarray(width=width, format="rgb24"), display)
                yield VideoFrame(pixels, seconds, VideoColour(frame.color_primaries, frame.color_trc, frame.colorspace))
                count += 1
        if not count:
            raise UnmaskError(f"cannot read {self.path}: it has no frames")

    def _decode(self) -> Iterator[av.VideoFrame]:
        reached, is_damaged = 0.0, False
        try:
            for packet in self._container.demux():  # sound too, since the stated length covers it
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base:
                    reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream is self._stream:
                    try:
                        yield from self._stream.decode(packet)
                    except av.FFmpegError:
                        is_damaged = True
                    is_damaged |= packet.is_corrupt
        except av.FFmpegError:
            is_damaged = True
        if reached < (stated := self._stated_seconds()) - _SLACK - 1 / self.rate:
            self.problem = f"{self.path} is cut short: it ends at {reached:.1f} s of {stated:.1f} s"
        elif is_damaged:
            self.problem = f"{self.path} is cut or damaged: some frames could not be read"

    def _stated_seconds(self) -> float:
        if self._container.format.name == "avi":  # FFmpeg scales a cut AVI's duration down to what is left
            return float(self._stream.frames * (self._stream.time_base or 0))
        return (self._container.duration or 0) / av.time_base


def _display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """The 2x2 matrix M by which a player moves each pixel from (x, y) to (x, y) M."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    return np.eye(2) if stored is None else np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2]


def _as_displayed(pixels: np.ndarray, matrix: np.ndarray) -> Pixels:
    """Mirrored and turned, to the nearest quarter turn."""
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        pixels, matrix = pixels.swapaxes(0, 1), matrix[::-1]
    across, down = (-1 if x < 0 else 1 for x in matrix.diagonal())
    return np.ascontiguousarray(pixels[::down, ::across], np.uint8)


@contextmanager
def write_video(path: Path, rate: Fraction) -> Iterator[Callable[[VideoFrame], None]]:
    """Yield a function that adds a frame, at its own time, to a silent H.264 file of the first frame's kind."""
    with atomic_write(path) as temporary, av.open(f"file:{temporary}", "w") as container:
        stream = container.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "23"})
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.pix_fmt, codec.time_base = "yuv420p", _TICK

        def add(frame: VideoFrame) -> None:
            height, width = frame.pixels.shape[:2]
            even = np.pad(frame.pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")  # as 4:2:0 needs
            if not codec.is_open:
                codec.height, codec.width = even.shape[:2]
                codec.color_primaries, codec.color_trc = frame.colour.primaries, frame.colour.transfer
                codec.colorspace = frame.colour.matrix if frame.colour.matrix in _MATRICES else _BT709
            picture = av.VideoFrame.from_ndarray(even, "rgb24")
            picture = picture.reformat(codec.width, codec.height, "yuv420p", dst_colorspace=_MATRICES[codec.colorspace])
            picture.pts, picture.time_base = round(frame.seconds / _TICK), _TICK
            container.mux(stream.encode(picture))

        yield add
        container.mux(stream.encode())
