"""Following, steadying and filling faces, on small clips made from the two portraits."""

import json
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from unmask import Unmasker, UnmaskError
from unmask.cli import main
from unmask.faces.face import Face
from unmask.faces.finder import FaceAnalyser
from unmask.io.images import write_png
from unmask.io.results import read_records
from unmask.io.video import VideoReader
from unmask.jobs.runs import RunOptions
from unmask.jobs.sample import unmask_folder
from unmask.video import saving, unmasking
from unmask.video.motion import CUT, Motion, SceneChange, follow
from unmask.video.smoothing import wears_mask

SIDE = 160


def shot(picture, count, speed=0.0, width=SIDE, start=0.0):
    """Frames in which the picture, made small, drifts to the right."""
    small = cv2.resize(picture.astype(np.uint8), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    moves = (np.array([[1, 0, start + speed * number], [0, 1, 0]], float) for number in range(count))
    return [cv2.warpAffine(small, move, (width, SIDE)) for move in moves]


def film(path, frames, noise=0):
    rng = np.random.default_rng(0)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as file:
        height, width = frames[0].shape[:2]
        stream = file.add_stream(
            "libx264", Fraction(25), {"qp": "0", "preset": "ultrafast"}, width=width, height=height
        )
        for x in frames:
            x = (np.atleast_3d(x) + rng.normal(0, noise, (height, width, 3))).round().clip(0, 255).astype(np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(x, "rgb24")))
        file.mux(stream.encode())
    return path


def covered(frames, holes):
    return [frame.mask[hole > 0].mean() for frame, hole in zip(frames, holes, strict=True)]


def tracks(frames):
    return [[face.track for face in frame.faces] for frame in frames]


@pytest.fixture(scope="module")
def flat():
    return Unmasker.from_pretrained(method="flat")


def test_flow_finds_a_known_motion(faces):
    rng, (pixels, landmarks) = np.random.default_rng(0), faces[0]
    for _ in range(10):
        factor = np.exp(complex(*rng.normal(0, 0.02, 2)))
        truth = Motion(factor, (1 - factor) * (128 + 128j) + complex(*rng.normal(0, 4, 2)))
        moved = cv2.warpAffine(pixels, truth.matrix, (256, 256), flags=cv2.INTER_CUBIC)
        found = follow(pixels, moved, Face.around(landmarks), Motion())
        assert np.abs(found(landmarks) - truth(landmarks)).max() < 0.7
        np.testing.assert_allclose((truth.inverse @ truth)(landmarks), landmarks, atol=1e-6)
    assert follow(pixels, faces[1][0], Face.around(landmarks), Motion()) is None


def test_a_pan_and_a_change_of_exposure_are_no_cut(faces):
    frames = [*shot(faces[0][0], 4, 5), shot(faces[0][0] * 0.6, 5, 5)[4], *shot(faces[1][0], 2)]
    assert [change > CUT for change in map(SceneChange(), frames)] == [False] * 5 + [True, False]


@pytest.mark.parametrize(
    ("votes", "expected"),
    [("111111011111", True), ("111000000011", True), ("000000100000", False), ("1111110000000", False)],
)
def test_a_mask_comes_off_on_its_frame_but_never_blinks(votes, expected):
    assert wears_mask({offset - 6: vote == "1" for offset, vote in enumerate(votes)}) == expected


def test_a_clip_flickers_far_less_than_its_frames_do_as_photos(tmp_path, masked):
    unmasker, hole = Unmasker.from_pretrained(), shot(masked[0].solid, 1)[0] > 0
    frames = list(unmasker.video(film(tmp_path / "a.mp4", shot(masked[0].pixels, 10), noise=4)))
    photos = [unmasker(frame.source.pixels).photo.pixels for frame in frames[:5]]
    steady, alone = (np.array(x, float)[:, hole] for x in ([frame.pixels for frame in frames], photos))
    assert np.abs(np.diff(steady, 2, 0)).mean() < 0.5 * np.abs(np.diff(alone, 2, 0)).mean()
    assert np.abs(steady[0] - alone[0]).mean() < 10
    assert all(np.array_equal(x.pixels[~x.mask], x.source.pixels[~x.mask]) for x in frames)


def test_the_mask_stays_off_where_the_detector_and_the_segmenter_miss(tmp_path, flat, masked):
    looks, reads = iter(range(99)), iter(range(99))

    class Blinking(FaceAnalyser):
        def read(self, faces):
            return super().read([(0 * x if 3 <= next(reads) <= 5 else x, face) for x, face in faces])

    analyser = Blinking(lambda photos: flat.analyser.detector(photos) if next(looks) in (1, 2) else [[]])
    frames = list(Unmasker(flat.inpainter, analyser).video(film(tmp_path / "a.mp4", shot(masked[0].pixels, 24, 1.5))))
    assert tracks(frames) == [[0]] * 24
    assert min(covered(frames, shot(masked[0].solid, 24, 1.5))) > 0.97


def test_a_cut_starts_afresh_and_a_bare_face_is_untouched(tmp_path, flat, faces, masked):
    pictures = masked[0].pixels, masked[1].pixels, np.full((9, 9, 3), 90), faces[0][0]
    frames = list(flat.video(film(tmp_path / "a.mp4", [frame for x in pictures for frame in shot(x, 3)])))
    assert tracks(frames) == [[0]] * 3 + [[1]] * 3 + [[]] * 3 + [[2]] * 3
    assert [frame.mask.any() for frame in frames] == [True] * 6 + [False] * 6


def test_people_who_cross_keep_their_tracks(tmp_path, flat, masked):
    middle = np.zeros((256, 256), np.uint8)
    middle[:, 60:200] = 1
    back, (front, where) = (
        shot(masked[0].pixels, 26, 6, 300),
        (shot(x, 26, -6, 300, 150) for x in (masked[1].pixels, middle)),
    )
    frames = [np.where(x[..., None] > 0, a, b) for x, a, b in zip(where, front, back, strict=True)]
    frames = list(flat.video(film(tmp_path / "a.mp4", frames)))
    (first, second), last = (sorted(x.faces, key=lambda found: found.face.box[0]) for x in (frames[0], frames[-1]))
    assert [face.track for face in last] == [second.track, first.track]
    assert min(covered(frames, shot(masked[1].solid, 26, -6, 300, 150))) > 0.95


def test_nothing_under_a_given_mask_is_seen(tmp_path, flat, masked):
    holes = [cv2.dilate(x, None, iterations=5) * 255 for x in shot(masked[0].hole, 4, 1)]
    film(tmp_path / "hole.mp4", holes)
    results = []
    for picture in (masked[0].pixels, np.where(masked[0].solid[..., None], 0, masked[0].pixels)):
        results.append(list(flat.video(film(tmp_path / "a.mp4", shot(picture, 4, 1)), tmp_path / "hole.mp4")))
    for a, b, hole in zip(*results, holes, strict=True):
        assert np.array_equal(a.mask, hole > 0)
        np.testing.assert_allclose(a.pixels[a.mask], b.pixels[a.mask], atol=1)
    with pytest.raises(UnmaskError, match="ends after 2 frames"):
        list(flat.video(tmp_path / "a.mp4", film(tmp_path / "short.mp4", holes[:2])))


def test_frames_are_held_only_briefly(tmp_path, flat, monkeypatch):
    read, reader = [], VideoReader.yuv_frames
    monkeypatch.setattr(VideoReader, "yuv_frames", lambda *a: (read.append(0) or x for x in reader(*a)))
    source = film(tmp_path / "a.mp4", [np.zeros((32, 32, 3))] * 120)
    assert max(len(read) - frame.number for frame in flat.video(source)) < 35


def test_saving_from_python_spares_the_input(tmp_path, flat, masked):
    video = flat(film(tmp_path / "a.mp4", shot(masked[0].pixels, 1)))
    for name, cause in (("a.mp4", "is the input"), ("b.gif", r"must end in \.mp4")):
        with pytest.raises(UnmaskError, match=cause):
            video.save(tmp_path / name)
    assert video.save(tmp_path / "b.mp4")["frames_changed"] == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mp4", "b.mp4"]


def test_a_tree_of_photos_and_clips_is_accounted_for(tmp_path, masked, capsys):
    frames = shot(masked[0].pixels, 8, 1)
    film(tmp_path / "in/day 1/é.mov", frames[:3])
    write_png(tmp_path / "in/day 1/é.png", frames[0])
    cut = film(tmp_path / "in/cut.mkv", frames, noise=3)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    (tmp_path / "in/broken.mp4").write_text("no video")
    assert main(["sample", f"input={tmp_path}/in", f"output={tmp_path}/out", "method=flat"]) == 1
    records = {x["name"]: x for x in read_records(tmp_path / "out/results.jsonl")}
    statuses = {"broken": "failed", "cut": "incomplete", "day 1/é.mov": "ok", "day 1/é": "ok"}
    assert {name: record["status"] for name, record in records.items()} == statuses
    assert "frames are kept" in capsys.readouterr().err
    for record in (records["cut"], records["day 1/é.mov"]):
        (face,) = record["faces"]
        assert len(list(VideoReader(tmp_path / "out" / record["video"]))) == record["frames"] == face["frames"][1] + 1
        assert (face["outcome"], face["left_masked"]) == ("unmasked", [])
    assert "videos/cut.mp4" in (tmp_path / "out/index.html").read_text()


def test_frames_with_a_mask_left_on_are_named(tmp_path, flat, masked):
    source = film(tmp_path / "a.mp4", shot(masked[0].pixels, 3))
    unmask_folder(Unmasker(flat.inpainter, flat.analyser, min_face=500), source, tmp_path / "out")
    record = json.loads((tmp_path / "out/results.jsonl").read_text())
    assert (record["status"], record["faces"][0]["left_masked"]) == ("left_masked", [[0, 2]])
    assert "frames 0-2" in record["reason"]
    assert b"TrainedAlgorithmicMedia" not in (tmp_path / "out/videos/a.mp4").read_bytes()


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_killed_run_goes_on_with_the_same_face(tmp_path, flat, masked, monkeypatch, is_changed):
    unmasker = flat if is_changed else Unmasker.from_pretrained()
    monkeypatch.setattr(saving, "PART_FRAMES", 4)
    source, output = film(tmp_path / "a.mp4", shot(masked[0].pixels, 10), noise=3), tmp_path / "out"
    done, paste = [], unmasking._pasted

    def paste_until_killed(frame, patches):
        done.append(frame.number)
        if len(done) == 7:
            raise KeyboardInterrupt
        return paste(frame, patches)

    monkeypatch.setattr(unmasking, "_pasted", paste_until_killed)
    with pytest.raises(KeyboardInterrupt):
        unmask_folder(unmasker, source, output)
    assert not (output / "videos").exists()
    if is_changed:
        film(source, shot(masked[1].pixels, 10))
    unmask_folder(unmasker, source, output, options=RunOptions(resume=True))
    assert done[7:] == list(range(0 if is_changed else 4, 10))
    (record,) = read_records(output / "results.jsonl")
    assert [(face["track"], face["frames"]) for face in record["faces"]] == [(0, [0, 9])]
    frames = list(VideoReader(output / "videos/a.mp4"))
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(10) / 25)
    assert np.abs(frames[4].pixels.astype(int) - frames[3].pixels)[shot(masked[0].solid, 1)[0] > 0].mean() < 4
    assert (output / "previews/a.jpg").exists() and not (output / ".parts").exists()


def test_a_drawn_mask_is_steady_and_can_be_taken_off_and_scored(tmp_path, faces, monkeypatch):
    monkeypatch.chdir(tmp_path)
    film(tmp_path / "bare/a.mp4", shot(faces[0][0], 8), noise=4)
    film(tmp_path / "bare/empty.mp4", [np.zeros((32, 32, 3))] * 2)
    assert main(["synth", "input=bare", "output=pairs", "style=cloth", "wear=proper"]) == 0
    drawn, empty = read_records(tmp_path / "pairs/results.jsonl")
    assert [(face["style"], face["frames"]) for face in drawn["faces"]] == [("cloth", [0, 7])]
    assert empty["status"] == "no_face" and not list(tmp_path.glob("pairs/*/empty.mp4"))
    holes = np.array([frame.mask for frame in VideoReader(tmp_path / "pairs/masks/a.mp4").yuv_frames()])
    assert (holes[1:] ^ holes[:-1]).sum() < 0.02 * holes.sum()
    assert main(["sample", "input=pairs/videos", "output=flat", "method=flat"]) == 0
    assert main(["report", "pred=flat", "truth=pairs/clean", "output=report", "metrics=[flicker,iou]"]) == 0
    rows = json.loads((tmp_path / "report/report.json").read_text())["methods"]
    assert rows["masked input"]["flicker"]["mean"] < rows["ground truth"]["flicker"]["mean"]
    assert rows["flat"]["iou"]["mean"] > 0.7
