"""What a result keeps of its source: samples, colour, shape, times and sound. No model runs here."""

import shutil
from fractions import Fraction
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import Interpolation

from unmask.errors import UnmaskError
from unmask.io.files import find_images, find_media
from unmask.io.video import VideoReader, planes_of
from unmask.io.yuv import HLG, PQ, VideoColour, YuvFrame
from unmask.video import saving
from unmask.video.edits import EditedFrame

ORANGE = (200, 120, 60)


def scenery(number, width=64, height=48):
    rng = np.random.default_rng(0)
    smooth = cv2.resize(rng.integers(40, 200, (4, 8, 3), np.uint8), (2 * width, height))
    return np.ascontiguousarray(smooth[:, number % width :][:, :width])


def film(path, codec="libx264", sound=None, times=range(0, 600, 50), size=(64, 48), layout="yuv420p", **tags):
    """`times` are in milliseconds. The sound starts at 0."""
    with av.open(str(path), "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as file:
        file.metadata["location"] = "+48.8577+002.2950/"
        options = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        video = file.add_stream(codec, 20, options, width=size[0], height=size[1], pix_fmt=layout)
        if rotation := tags.pop("rotation", 0):
            video.set_display_rotation(rotation, hflip=True)
        if path.suffix not in (".mpg", ".avi"):
            video.codec_context.time_base = Fraction(1, 1000)
        for key, value in tags.items():
            setattr(video.codec_context, key, value)
        audio = sound and file.add_stream(sound, 48000, layout="mono", bit_rate=64000)
        for number, time in enumerate(times):
            frame = av.VideoFrame.from_ndarray(scenery(number, *size), "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(video.encode(frame))
        file.mux(video.encode())
        if audio:
            tone = av.AudioFrame.from_ndarray(np.sin(np.arange(28800, dtype=np.float32) / 9)[None] / 2, "fltp", "mono")
            tone.sample_rate, tone.pts, tone.time_base = 48000, 0, Fraction(1, 48000)
            file.mux(audio.encode(tone) + audio.encode())
    return path


def paint_a_corner(video, progress):
    for number, frame in enumerate(video.yuv_frames(progress.frames), progress.frames):
        mask = np.zeros(frame.shape, bool)
        mask[:16, :16] = True
        yield EditedFrame(number, frame, np.where(mask[..., None], np.uint8(ORANGE), frame.pixels), mask, [])


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "PART_FRAMES", 5)

    def run(source):
        targets = {saving.EDITED: tmp_path / "out.mp4", saving.MASK: tmp_path / "mask.mp4"}
        run.record = saving.save_clip(paint_a_corner, source, targets, tmp_path / "parts", generated=True)
        return tmp_path / "out.mp4"

    return run


def decoded(path, **kind):
    with av.open(str(path)) as file:
        return list(file.decode(**kind))


def flat_frame(yuv, colour, kind=np.uint16):
    return YuvFrame(tuple(np.full((8, 8), x, kind) for x in yuv), 0, 0.04, colour)


@pytest.mark.parametrize(("matrix", "name"), [(1, "ITU709"), (6, "ITU601"), (9, "BT2020")])
@pytest.mark.parametrize("span", ["MPEG", "JPEG"])
def test_pixels_agree_with_ffmpeg(matrix, name, span):
    exact = Interpolation.BILINEAR | Interpolation.ACCURATE_RND
    frame = av.VideoFrame.from_ndarray(scenery(0), "rgb24")
    frame = frame.reformat(format="yuv444p", dst_colorspace=name, dst_color_range=span, interpolation=exact)
    ours = YuvFrame(tuple(planes_of(frame)), 0, 0.04, VideoColour(matrix=matrix, is_full_range=span == "JPEG"))
    np.testing.assert_allclose(ours.pixels, scenery(0), atol=2)


@pytest.mark.parametrize(("transfer", "signal"), [(HLG, 0.38), (PQ, 0.38)])
def test_an_hdr_grey_card_looks_as_in_a_photo(transfer, signal):
    # ITU-R BT.2408 puts a grey card at 26 nits, which is 38% in both, and white at 203.
    frame = flat_frame((round(64 + 876 * signal), 512, 512), VideoColour(9, transfer, 9))
    np.testing.assert_allclose(frame.pixels, 255 * (26 / 203) ** (1 / 2.2), atol=3)


@pytest.mark.parametrize("colour", [VideoColour(), VideoColour(9, HLG, 9), VideoColour(9, PQ, 9)])
def test_an_edit_shows_as_it_was_painted_and_changes_no_other_sample(colour):
    rng, frame = np.random.default_rng(0), flat_frame((401, 499, 530), colour)
    for _ in range(10):
        pixels, changed = rng.integers(40, 240, (8, 8, 3), np.uint8), rng.random((8, 8)) < 0.5
        edited = frame.edited(pixels, changed)
        np.testing.assert_allclose(edited.pixels[changed], pixels[changed], atol=6)
        assert all((a == b)[~changed].all() for a, b in zip(edited.planes, frame.planes, strict=True))


KINDS = {
    "BT.709": {"color_primaries": 1, "color_trc": 1, "colorspace": 1},
    "untagged": {},
    "full range": {"codec": "mjpeg", "layout": "yuvj420p"},
    "odd size": {"codec": "libvpx-vp9", "size": (63, 47), "layout": "yuv444p"},
    "HLG": {"layout": "yuv420p10le", "color_primaries": 9, "color_trc": HLG, "colorspace": 9},
    "PQ in HEVC": {"codec": "libx265", "layout": "yuv420p10le", "color_primaries": 9, "color_trc": PQ, "colorspace": 9},
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_signal_and_its_tags_are_kept_outside_the_mask(tmp_path, copy, kind):
    source = film(tmp_path / "in.mkv", **KINDS[kind])
    for before, after in zip(decoded(source, video=0), decoded(copy(source), video=0), strict=True):
        for tag in ("color_primaries", "color_trc", "colorspace", "width", "height"):
            assert getattr(after, tag) == getattr(before, tag)
        assert (after.color_range == 2) == (before.color_range == 2)
        for old, new in zip(planes_of(before), planes_of(after), strict=True):
            assert np.abs(old[:, 20:].astype(int) - new[:, 20:]).mean() < 1.5 * old.itemsize**2
    for frame in VideoReader(tmp_path / "out.mp4").yuv_frames():
        np.testing.assert_allclose(frame.pixels[2:12, 2:12].mean((0, 1)), ORANGE, atol=4)
    assert [frame.mask.sum() for frame in VideoReader(tmp_path / "mask.mp4").yuv_frames()] == [256] * 12


@pytest.mark.parametrize(
    ("tags", "shape"),
    [
        ({"rotation": 90}, (64, 48)),
        ({"rotation": 180, "sample_aspect_ratio": Fraction(4, 3)}, (48, 86)),
        ({"codec": "libx264rgb", "layout": "rgb24"}, (48, 64)),
    ],
)
def test_a_result_is_shown_as_its_source_is(tmp_path, copy, tags, shape):
    source = film(tmp_path / "in.mp4", **tags)
    shown, result = next(iter(VideoReader(source))).pixels, decoded(copy(source), video=0)[0]
    assert (result.height, result.width, result.rotation) == (*shape, 0)
    assert np.abs(cv2.resize(shown, shape[::-1]) - result.to_ndarray(format="rgb24").astype(int))[20:].mean() < 3


def test_interlaced_frames_are_not_combed(tmp_path):
    comb = np.zeros((48, 64, 3), np.uint8)
    with av.open(str(tmp_path / "in.mts"), "w", "mpegts") as file:
        video = file.add_stream("libx264", 25, {"x264-params": "tff=1"}, width=64, height=48)
        for number in range(6):
            comb[::2], comb[1::2] = 40 * number, 40 * number + 20
            file.mux(video.encode(av.VideoFrame.from_ndarray(comb, "rgb24")))
        file.mux(video.encode())
    frames = list(VideoReader(tmp_path / "in.mts").yuv_frames())
    assert [x.seconds for x in frames] == pytest.approx(np.arange(6) / 25)
    assert [x.duration for x in frames] == pytest.approx([1 / 25] * 6)
    assert np.abs(np.diff(frames[3].pixels.astype(int), axis=0)).mean() < 5


def test_uneven_times_and_a_late_start_are_kept_across_parts(tmp_path, copy):
    times = [100, 133, 140, 200, 210, 333, 340, 350, 420, 480, 481, 550]
    source = film(tmp_path / "in.mkv", sound="flac", times=times)
    assert [1000 * x.time for x in decoded(copy(source), video=0)] == pytest.approx(times, abs=0.02)
    assert decoded(tmp_path / "out.mp4", audio=0)[0].time == 0


@pytest.mark.parametrize(
    ("suffix", "codec", "sound"),
    [
        ("mp4", "libx264", "aac"),
        ("ts", "libx264", "aac"),
        ("mpg", "mpeg2video", "mp2"),
        ("webm", "libvpx", "libopus"),
        ("avi", "mpeg4", "libmp3lame"),
        ("avi", "mjpeg", "pcm_s16le"),
        ("mov", "mpeg4", "pcm_s24le"),
        ("wmv", "wmv2", "wmav2"),
    ],
)
def test_the_sound_is_the_same_and_in_step(tmp_path, copy, suffix, codec, sound):
    source = film(tmp_path / f"in.{suffix}", codec, sound, layout="yuvj420p" if codec == "mjpeg" else "yuv420p")

    def heard(path):
        frames, resampler = decoded(path, audio=0), av.AudioResampler("flt", "mono")
        lead = decoded(path, video=0)[0].time - frames[0].time
        return np.hstack([x.to_ndarray()[0] for frame in frames for x in resampler.resample(frame)]), lead

    (before, lead), (after, new_lead) = heard(source), heard(copy(source))
    assert abs(len(before) - len(after)) < 1200
    lags = range(49 if suffix == "webm" else 1)  # its times are rounded to a millisecond
    assert min(np.abs(after[:20000] - before[lag : 20000 + lag])[2000:].max() for lag in lags) < 1e-3
    assert new_lead == pytest.approx(lead, abs=0.002)
    assert copy.record["frames"] == 12


def test_joined_files_play_on(tmp_path, copy):
    source = film(tmp_path / "in.ts", sound="aac")
    source.write_bytes(source.read_bytes() * 2)
    result = copy(source)
    assert len(decoded(result, video=0)) == 24
    assert all(a.time < b.time for kind in ("video", "audio") for a, b in pairwise(decoded(result, **{kind: 0})))


def test_a_result_is_marked_and_has_no_location(tmp_path, copy):
    source = film(tmp_path / "in.mkv")
    result = copy(source).read_bytes()
    assert b"48.8577" in source.read_bytes() and b"48.8577" not in result and b"loci" not in result
    assert b"compositeWithTrainedAlgorithmicMedia" in result
    with av.open(str(tmp_path / "out.mp4")) as file:
        assert "does not follow the speech" in file.metadata["comment"]
    assert not list((tmp_path / "parts").iterdir())


def test_a_cut_file_keeps_what_could_be_read(tmp_path, copy):
    source = film(tmp_path / "in.mkv", "mjpeg", "aac", layout="yuvj420p")
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 2 // 3])
    assert 3 < len(decoded(copy(source), video=0)) == copy.record["frames"] < 12
    assert "is cut" in copy.record["problem"]


def test_frames_beyond_8k_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("unmask.io.video.MOST_PIXELS", 1000)
    with pytest.raises(UnmaskError, match="64x48; the limit"):
        next(VideoReader(film(tmp_path / "in.mp4")).yuv_frames())


def test_a_video_never_renames_a_photo(tmp_path):
    for name in ("IMG_1.HEIC", "IMG_1.MOV", "a.mp4", "a.avi", "b.mkv", ".hidden.mp4"):
        (tmp_path / name).touch()
    photos, clips = find_media(tmp_path)
    assert photos == find_images(tmp_path) == {"IMG_1": tmp_path / "IMG_1.HEIC"}
    assert list(clips) == ["IMG_1.MOV", "a.avi", "a.mp4", "b"]


@pytest.mark.parametrize(("name", "shape", "transfer"), [("hlg", (216, 384), HLG), ("wide", (216, 384), 2)])
def test_the_shared_cases(tmp_path, copy, shared_weights, name, shape, transfer):
    source = shutil.copy(shared_weights.parent / f"cases/video/{name}.mp4", tmp_path / "in.mp4")
    results = decoded(copy(source), video=0)
    assert [(x.height, x.width, x.color_trc) for x in results] == [(*shape, transfer)] * 3
