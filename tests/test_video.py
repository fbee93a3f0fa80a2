from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from unmask.errors import UnmaskError
from unmask.io.video import VideoFrame, VideoReader, write_video

KINDS = [("mp4", "libx264"), ("mov", "mpeg4"), ("mkv", "libx264"), ("avi", "mjpeg"), ("webm", "libvpx")]


def film(path, codec, frames=30, sound=0, rotation=0, mirrored=False, aspect=None):
    rng = np.random.default_rng(0)
    with av.open(str(path), "w", options={"movflags": "faststart"} if path.suffix in (".mp4", ".mov") else {}) as file:
        video = file.add_stream(codec, 10, width=64, height=48, pix_fmt="yuvj420p" if codec == "mjpeg" else "yuv420p")
        audio = file.add_stream("aac", 8000, layout="mono") if sound else None
        if rotation or mirrored:
            video.set_display_rotation(rotation, hflip=mirrored)
        if aspect:
            video.codec_context.sample_aspect_ratio = aspect
        for _ in range(frames):
            pixels = rng.integers(0, 99, (48, 64, 3), np.uint8)
            pixels[:16, :16] = 255
            file.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux(video.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), np.float32), "fltp", "mono")
            silence.sample_rate = 8000
            file.mux(audio.encode(silence) + audio.encode())
    return path


@pytest.mark.parametrize(("suffix", "codec"), KINDS)
def test_a_whole_file_is_read_and_a_cut_one_gives_its_frames_and_then_its_name(tmp_path, suffix, codec):
    path = film(tmp_path / f"a: café.{suffix}", codec)
    whole = VideoReader(path)
    assert [frame.seconds for frame in whole] == pytest.approx(np.arange(30) / 10)
    assert whole.problem is None
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    cut = VideoReader(path)
    assert 5 < len(list(cut)) < 30
    assert f"café.{suffix} is cut" in cut.problem


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_sound_that_outlasts_the_picture_is_no_cut(tmp_path, suffix):
    video = VideoReader(film(tmp_path / f"a.{suffix}", "libx264", frames=5, sound=3))
    assert (len(list(video)), video.problem) == (5, None)


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_phone_video_is_turned_upright_as_opencv_turns_it(tmp_path, rotation):
    path = film(tmp_path / "a.mp4", "libx264", frames=1, rotation=rotation)
    (frame,) = VideoReader(path)
    assert (frame.pixels[:8, :8] < 200).all()
    np.testing.assert_allclose(frame.pixels.mean(2), cv2.VideoCapture(str(path)).read()[1].mean(2), atol=8)


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_a_mirror_flag_mirrors_the_turned_picture(tmp_path, rotation):
    (plain,), (mirrored,) = (
        VideoReader(film(tmp_path / f"{x}.mp4", "libx264", 1, rotation=rotation, mirrored=x)) for x in (False, True)
    )
    assert np.array_equal(mirrored.pixels, plain.pixels[:, ::-1])


@pytest.mark.parametrize(("rotation", "shape"), [(0, (48, 96, 3)), (90, (96, 48, 3))])
def test_wide_pixels_are_made_square(tmp_path, rotation, shape):
    (frame,) = VideoReader(film(tmp_path / "a.mp4", "libx264", 1, rotation=rotation, aspect=Fraction(3, 2)))
    assert frame.pixels.shape == shape


@pytest.mark.parametrize(
    ("codes", "layout"),
    [((9, 18, 9), "yuv420p10le"), ((9, 16, 9), "yuv420p10le"), ((1, 1, 1), "yuv420p"), ((2, 2, 2), "yuv420p")],
    ids=["HLG", "PQ", "BT.709", "untagged"],
)
def test_a_copy_has_the_same_signal_and_the_same_colour_tags(tmp_path, codes, layout):
    signal = np.repeat(np.uint8([120, 100, 170]), [32 * 32, 16 * 16, 16 * 16]).reshape(48, 32)
    with av.open(str(tmp_path / "a.mp4"), "w") as file:
        stream = file.add_stream("libx264", 10, width=32, height=32, pix_fmt=layout)
        codec = stream.codec_context
        codec.color_primaries, codec.color_trc, codec.colorspace = codes
        file.mux(stream.encode(av.VideoFrame.from_ndarray(signal, "yuv420p")) + stream.encode())
    with write_video(tmp_path / "b.mp4", Fraction(10)) as add:
        add(*VideoReader(tmp_path / "a.mp4"))
    with av.open(str(tmp_path / "b.mp4")) as file:
        (copy,) = file.decode(video=0)
    assert (copy.color_primaries, copy.color_trc, copy.colorspace) == codes
    np.testing.assert_allclose(copy.to_ndarray(), signal, atol=2)


def test_files_that_hold_no_video_are_named(tmp_path):
    with write_video(tmp_path / "a.mp4", Fraction(25)) as add:
        add(VideoFrame(np.zeros((16, 16, 3), np.uint8), 0))
    whole = (tmp_path / "a.mp4").read_bytes()
    for content in (b"", b"text", whole[: len(whole) // 2]):
        (tmp_path / "a.mp4").write_bytes(content)
        with pytest.raises(UnmaskError, match=r"cannot read .*a\.mp4"):
            list(VideoReader(tmp_path / "a.mp4"))


def test_written_frames_keep_their_colour_and_uneven_times_at_an_odd_size(tmp_path):
    times, colour = [0, 0.04, 0.5, 0.52], (213, 94, 0)
    with write_video(tmp_path / "a.mp4", Fraction(25)) as add:
        for seconds in times:
            add(VideoFrame(np.full((33, 47, 3), colour, np.uint8), seconds))
    frames = list(VideoReader(tmp_path / "a.mp4"))
    assert [frame.seconds for frame in frames] == pytest.approx(times)
    np.testing.assert_allclose(frames[-1].pixels, np.full((34, 48, 3), colour), atol=4)
