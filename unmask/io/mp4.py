"""Writing a result: its picture in parts, which outlast a kill, then the parts and the source's sound as one MP4."""

import errno
import heapq
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.video.reformatter import ColorRange

from unmask.conventions import DISCLAIMER
from unmask.errors import UnmaskError
from unmask.io.files import atomic_write
from unmask.io.images.photo import GENERATED_XMP
from unmask.io.video import TICK, VideoReader, planes_of
from unmask.io.yuv import YuvFrame

# Without B-frames a part's packets are in the order shown, so parts join whatever their frames' times.
_X264 = {"preset": "veryfast", "crf": "15", "x264-params": "bframes=0:stitchable=1"}
_X265 = {"preset": "superfast", "crf": "14", "x265-params": "bframes=0:info=0:log-level=none"}
_LOSSLESS = {"preset": "ultrafast", "qp": "0", "x264-params": "stitchable=1"}
_SOUND_IN_MP4 = frozenset({"aac", "mp2", "mp3", "ac3", "eac3", "opus", "flac", "alac"})
_XMP_BOX = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")  # XMP specification, part 3
_COMMENT = f"Partly generated. {DISCLAIMER} The mouth is invented and does not follow the speech."


@contextmanager
def _naming(source: VideoReader) -> Iterator[None]:
    """What FFmpeg refuses fails this clip alone; a full disk is no fault of the clip's."""
    try:
        yield
    except av.FFmpegError as error:
        if error.errno == errno.ENOSPC:
            raise
        raise UnmaskError(f"cannot write {source.path} as MP4: {error.strerror}") from error


@contextmanager
def write_part(path: Path, source: VideoReader, lossless: bool = False) -> Iterator[Callable[[YuvFrame], None]]:
    """Yield a function that adds a frame to a silent file, whose times start at 0."""
    with _naming(source), atomic_write(path) as temporary, av.open(f"file:{temporary}", "w") as container:
        durations: dict[int | None, int] = {}
        start = 0

        def mux(packets: Sequence[av.Packet[Any]]) -> None:
            for packet in packets:
                packet.duration = durations.pop(packet.pts)
                container.mux(packet)

        def add(frame: YuvFrame) -> None:
            nonlocal start
            if not container.streams:
                _add_encoder(container, frame, source, lossless)
                start = round(frame.seconds / TICK)
            stream = container.streams.video[0]
            picture = av.VideoFrame(frame.shape[1], frame.shape[0], frame.layout)
            for plane, samples in zip(planes_of(picture), frame.planes, strict=True):
                plane[:] = samples
            picture.pts, picture.time_base = round(frame.seconds / TICK) - start, TICK
            durations[picture.pts] = round(frame.duration / TICK)
            mux(stream.encode(picture))

        yield add
        mux(container.streams.video[0].encode())


def _add_encoder(container: av.container.OutputContainer, frame: YuvFrame, source: VideoReader, lossless: bool) -> None:
    is_hevc = frame.is_deep and source.codec != "h264"  # phones play 10 bits only as HEVC
    name, options = ("libx265", _X265) if is_hevc else ("libx264", _LOSSLESS if lossless else _X264)
    stream = container.add_stream(name, source.rate, options)
    assert isinstance(stream, av.VideoStream)
    codec, colour = stream.codec_context, frame.colour
    codec.height, codec.width = frame.shape
    codec.pix_fmt = frame.layout
    codec.time_base, codec.sample_aspect_ratio = TICK, Fraction(1)
    codec.color_primaries, codec.color_trc, codec.colorspace = colour.primaries, colour.transfer, colour.matrix
    codec.color_range = ColorRange.JPEG if colour.is_full_range else ColorRange.MPEG


def join_parts(
    path: Path, parts: Sequence[tuple[Path, float]], source: VideoReader, sound: bool = True, generated: bool = False
) -> None:
    """Join parts, each with its first frame's seconds. Of the source's metadata, only the sound's language is kept."""
    with _naming(source), atomic_write(path) as temporary:
        with ExitStack() as stack:
            options = {"movflags": "faststart", "movie_timescale": str(TICK.denominator)}
            output = stack.enter_context(av.open(f"file:{temporary}", "w", options=options))
            with av.open(f"file:{parts[0][0]}") as first:
                video = output.add_stream_from_template(first.streams.video[0], opaque=True)
            if video.codec_context.codec.canonical_name == "hevc":
                video.codec_context.codec_tag = "hvc1"  # the one that Apple's players take
            if generated:
                output.metadata["comment"] = _COMMENT
            original = stack.enter_context(av.open(f"file:{source.path}"))
            tracks = [x for x in original.streams.audio if sound and x.codec_context and x.codec_context.sample_rate]
            zero = min([source.start, *(float((x.start_time or 0) * (x.time_base or 0)) for x in tracks)])
            streams = [_picture(parts, video, source.start - zero)]
            streams += [_sound(source.path, track.index, _add_sound(output, track), zero) for track in tracks]
            for packet in heapq.merge(*streams, key=lambda x: (x.dts or 0) * (x.time_base or 0)):
                output.mux(packet)
        if generated:
            with temporary.open("ab") as file:
                file.write(struct.pack(">I4s", 24 + len(GENERATED_XMP), b"uuid") + _XMP_BOX + GENERATED_XMP)


def _picture(parts: Sequence[tuple[Path, float]], stream: av.VideoStream, delay: float) -> Iterator[av.Packet[Any]]:
    for path, seconds in parts:
        with av.open(f"file:{path}") as part:
            for packet in part.demux():
                if packet.pts is not None:
                    packet.pts = packet.dts = packet.pts + round(seconds / TICK) + round(delay / TICK)
                    packet.stream = stream
                    yield packet


def _add_sound(output: av.container.OutputContainer, track: av.AudioStream) -> av.AudioStream:
    """What MP4 cannot hold, or players cannot play from it, becomes FLAC, which loses nothing."""
    codec = track.codec_context
    if codec.codec.canonical_name in _SOUND_IN_MP4:
        stream = output.add_stream_from_template(track, opaque=True)
    else:
        layout = f"{codec.channels}c" if "channels" in codec.layout.name else codec.layout.name  # WAV names none
        depth = "s16" if codec.format and codec.format.bits <= 16 else "s32"
        stream = output.add_stream("flac", codec.sample_rate, layout=layout, format=depth)
    stream.metadata.clear()
    stream.metadata["language"] = track.language or "und"
    return stream


def _sound(path: Path, index: int, stream: av.AudioStream, zero: float) -> Iterator[av.Packet[Any]]:
    """One track's packets, as far as they can be read, with times from `zero`."""
    with av.open(f"file:{path}") as container:
        track = container.streams[index]
        assert isinstance(track, av.AudioStream)
        is_copied = track.codec_context.codec.canonical_name in _SOUND_IN_MP4
        last, end = -(2**63), 0
        for packet in _readable(container.demux(track)) if is_copied else _as_flac(container, track, stream):
            if packet.size and packet.time_base:
                time = end if packet.pts is None else packet.pts - round(zero / packet.time_base)
                last = packet.pts = packet.dts = time if time > last else end  # joined files jump back
                end, packet.stream = packet.pts + (packet.duration or 1), stream
                yield packet


def _as_flac(container: av.container.InputContainer, track: Any, stream: av.AudioStream) -> Iterator[av.Packet[Any]]:
    for packet in _readable(container.demux(track)):
        with suppress(av.InvalidDataError):
            for frame in packet.decode():
                yield from stream.encode(frame)
    yield from stream.encode()


def _readable(packets: Iterator[av.Packet[Any]]) -> Iterator[av.Packet[Any]]:
    with suppress(av.FFmpegError):  # the reader has reported the cut
        yield from packets
