"""Reading video, and writing a quick, silent copy to look at. `mp4` writes results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorRange, VideoReformatter

from unmask.conventions import Pixels
from unmask.errors import UnmaskError
from unmask.io.files import VIDEO_SUFFIXES, atomic_write
from unmask.io.yuv import BT709, UNSPECIFIED, VideoColour, YuvFrame, guessed_matrix, layout_name

MOST_PIXELS = 8192 * 4352  # of a frame: 8K, the most that H.264 holds
_SLACK = 0.1  # seconds, besides one frame, by which a whole file may fall short of its stated length
TICK = Fraction(1, 90_000)
# By their numbers in ITU-T H.273. Any other is written as BT.709.
_MATRICES = {BT709: "ITU709", UNSPECIFIED: "ITU601", 5: "ITU601", 6: "ITU601", 9: "BT2020"}


@dataclass(frozen=True)
class VideoFrame:
    pixels: Pixels  # square, and the way up that a player shows
    seconds: float
    colour: VideoColour = field(default_factory=VideoColour)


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
        self.frames = stream.frames or round((self._container.duration or 0) / av.time_base * self.rate) or None
        self.codec = stream.codec_context.codec.canonical_name
        self.start = 0.0  # the first frame's time in the file, once it has been read
        self.problem: str | None = None

    def __iter__(self) -> Iterator[VideoFrame]:
        """In RGB, HDR as it is stored."""
        for frame, seconds, display in self._timed():
            width = round(frame.width * float(self._stream.sample_aspect_ratio or 1))
            pixels = _as_displayed(frame.to_ndarray(width=width, format="rgb24"), display)
            yield VideoFrame(pixels, seconds, VideoColour(frame.color_primaries, frame.color_trc, frame.colorspace))

    def yuv_frames(self, first: int = 0) -> Iterator[YuvFrame]:
        """From frame number `first` on, all of one size and kind."""
        timed, converter = self._timed(), VideoReformatter()
        model, _, display = opening = next(timed)
        options, colour = self._conversion(model, display)
        for frame, seconds, _ in islice(chain([opening], timed), first, None):
            planes = tuple(_as_displayed(x, display) for x in planes_of(converter.reformat(frame, **options)))
            duration = float((frame.duration or 0) * (frame.time_base or 0) or 1 / self.rate)
            yield YuvFrame(planes, seconds, duration, colour)

    def _conversion(self, frame: av.VideoFrame, display: np.ndarray) -> tuple[dict[str, Any], VideoColour]:
        """How to bring frames like this one to square pixels in a layout that players know, and their colour then."""
        aspect, height = float(self._stream.sample_aspect_ratio or 1), frame.height
        width = frame.width if aspect == 1 else 2 * max(1, round(frame.width * aspect / 2))
        if width * height > MOST_PIXELS:
            raise UnmaskError(f"{self.path} is {width}x{height}; the limit is 8K")
        is_rgb = frame.format.is_rgb or frame.format.has_palette
        layout = layout_name(width % 2 == height % 2 == 0, frame.format.components[0].bits > 8)
        is_full = frame.color_range == ColorRange.JPEG and not is_rgb
        options = {"width": width, "height": height, "format": layout, "interpolation": "LANCZOS"}
        options["dst_color_range"] = "JPEG" if is_full else "MPEG"
        matrix = frame.colorspace
        if is_rgb:
            options["dst_colorspace"], matrix = "ITU709", BT709
        elif matrix == UNSPECIFIED:  # stretching or turning it must not change a player's guess
            guess = guessed_matrix(frame.height, frame.width)
            shown = (width, height) if _swaps_axes(display) else (height, width)
            matrix = matrix if guessed_matrix(*shown) == guess else guess
        return options, VideoColour(frame.color_primaries, frame.color_trc, matrix, is_full)

    def _timed(self) -> Iterator[tuple[av.VideoFrame, float, np.ndarray]]:
        """Each frame, its seconds from the first, and the display matrix."""
        seconds, display = -1.0, None
        with self._container:
            for frame in _progressive(self._decode()):
                time = frame.time or 0.0
                if display is None:
                    self.start, display = time, _display_matrix(frame)
                # Raw streams have no times, and joined ones jump back.
                seconds = time - self.start if time - self.start > seconds else seconds + 1 / float(self.rate)
                yield frame, seconds, display
        if display is None:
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


def planes_of(frame: av.VideoFrame) -> list[np.ndarray]:
    """Views of a planar frame's samples."""
    kind = np.uint16 if frame.format.components[0].bits > 8 else np.uint8
    return [np.frombuffer(memoryview(x), kind).reshape(x.height, -1)[:, : x.width] for x in frame.planes]


def _progressive(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Deinterlaced, as a player does it, if the first frame is interlaced."""
    first = list(islice(frames, 1))
    if not (first and first[0].interlaced_frame):
        yield from chain(first, frames)
        return
    graph, (model,) = Graph(), first
    source = graph.add_buffer(width=model.width, height=model.height, format=model.format, time_base=model.time_base)
    graph.link_nodes(
        source, graph.add("bwdif", "mode=send_frame:deint=interlaced"), graph.add("buffersink")
    ).configure()
    for frame in chain(first, frames, [None]):
        graph.vpush(frame and frame.reformat(model.width, model.height, model.format))
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()


def _display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """The 2x2 matrix M by which a player moves each pixel from (x, y) to (x, y) M."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    return np.eye(2) if stored is None else np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2]


def _swaps_axes(matrix: np.ndarray) -> bool:
    return bool(abs(matrix[0, 1]) > abs(matrix[0, 0]))


def _as_displayed(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Mirrored and turned, to the nearest quarter turn."""
    if _swaps_axes(matrix):
        pixels, matrix = pixels.swapaxes(0, 1), matrix[::-1]
    across, down = (-1 if x < 0 else 1 for x in matrix.diagonal())
    return np.ascontiguousarray(pixels[::down, ::across])


@contextmanager
def write_video(path: Path, rate: Fraction) -> Iterator[Callable[[VideoFrame], None]]:
    """Yield a function that adds a frame, at its own time, to a silent H.264 file of the first frame's kind."""
    with atomic_write(path) as temporary, av.open(f"file:{temporary}", "w") as container:
        stream = container.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "23"})
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.pix_fmt, codec.time_base = "yuv420p", TICK

        def add(frame: VideoFrame) -> None:
            height, width = frame.pixels.shape[:2]
            even = np.pad(frame.pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")  # as 4:2:0 needs
            if not codec.is_open:
                codec.height, codec.width = even.shape[:2]
                codec.color_primaries, codec.color_trc = frame.colour.primaries, frame.colour.transfer
                codec.colorspace = frame.colour.matrix if frame.colour.matrix in _MATRICES else BT709
            picture = av.VideoFrame.from_ndarray(even, "rgb24")
            picture = picture.reformat(codec.width, codec.height, "yuv420p", dst_colorspace=_MATRICES[codec.colorspace])
            picture.pts, picture.time_base = round(frame.seconds / TICK), TICK
            container.mux(stream.encode(picture))

        yield add
        container.mux(stream.encode())
