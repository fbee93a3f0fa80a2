import json
from fractions import Fraction

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from unmask.cli import main
from unmask.faces.drawing import COLOURS
from unmask.faces.face import LABELS, Face
from unmask.io.images import read_pixels
from unmask.io.results import read_records
from unmask.io.video import VideoFrame, VideoReader, write_video
from unmask.jobs.detect import detect_video
from unmask.jobs.runs import RunOptions

MASK, BARE, WRONG = LABELS


class Squares:
    """Finds red, green and blue squares, one colour for each label; brightness is the score."""

    def __init__(self, threshold=0.4, **_):
        self.threshold = threshold

    def __call__(self, photos):
        return [[face for face in self.faces(pixels) if face.score >= self.threshold] for pixels in photos]

    def faces(self, pixels):
        for channel, label in enumerate(LABELS):
            x, y, width, height = cv2.boundingRect((pixels[..., channel] > 40).astype(np.uint8))
            if width:
                score = pixels[y + height // 2, x + width // 2, channel] / 255
                yield Face(np.array([x, y, x + width, y + height]), np.zeros((5, 2)), float(score), label)


def scene(*squares):
    pixels = np.zeros((96, 160, 3), np.uint8)
    for label, left, score in squares:
        pixels[32:64, left : left + 32, LABELS.index(label)] = round(255 * score)
    return pixels


@pytest.fixture
def detect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("unmask.faces.detector.Detector", Squares)
    (tmp_path / "in/sub").mkdir(parents=True)
    Image.fromarray(scene((MASK, 16, 1), (BARE, 96, 0.2))).save("in/a.png")
    Image.fromarray(scene((WRONG, 48, 0.8))).save("in/sub/b (1).png")
    Image.fromarray(scene()).save("in/empty.png")
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/a.txt").write_text("0 0.2 0.5 0.2 0.3333\n1 0.7 0.5 0.2 0.3333\n")
    (tmp_path / "labels/b (1).txt").write_text("0 0.4 0.5 0.2 0.3333\n")
    (tmp_path / "labels/classes.txt").write_text("mask\nbare\n")
    settings = ["input=in", "output=out"]
    return lambda *arguments: main(["detect", *settings, *arguments])


@pytest.fixture
def clip(tmp_path):
    with write_video(tmp_path / "clip.mkv", Fraction(10)) as add:
        for number in range(40):
            add(VideoFrame(scene((MASK, 2 * number, 1)), number / 10))
    return tmp_path / "clip.mkv"


def results(folder):
    return list(read_records(folder / "out/results.jsonl"))


LABELLED = ("labels=labels", "classes={mask: with_mask, bare: without_mask}")


def test_a_folder_is_done_whole_around_a_broken_file(detect, tmp_path, capsys, caplog, clip):
    (tmp_path / "in/broken.jpg").write_text("no picture")
    clip.rename("in/clip.mkv")
    assert detect() == 1
    lines = {record["input"]: record for record in results(tmp_path)}
    statuses = {"a.png": "ok", "broken.jpg": "failed", "empty.png": "no_face", "sub/b (1).png": "ok"}
    assert {name: record["status"] for name, record in lines.items()} == statuses
    assert lines["a.png"]["faces"] == [{"box": [16, 32, 48, 64], "score": 1, "label": MASK, "landmarks": [[0, 0]] * 5}]
    assert lines["a.png"]["counts"] == {MASK: 1, BARE: 0, WRONG: 0}
    out, err = capsys.readouterr()
    assert "1 with_mask, 0 without_mask, 1 mask_weared_incorrect" in out
    assert "broken.jpg" in err and "clip.mkv" in caplog.text
    drawn = read_pixels(tmp_path / "out/images/sub/b (1).jpg").astype(int)
    assert drawn.shape == (96, 160, 3) and np.abs(drawn[:32] - COLOURS[WRONG]).max(2).min() < 20


def test_the_threshold_reaches_the_detector_and_annotation_can_be_off(detect, tmp_path):
    assert detect("threshold=0.1", "annotate=false") == 0
    assert [face["label"] for face in results(tmp_path)[0]["faces"]] == [MASK, BARE]
    assert not (tmp_path / "out/images").exists()


def test_ap_sees_faces_under_the_threshold_but_the_results_do_not(detect, tmp_path):
    (tmp_path / "in/broken.jpg").write_text("no picture")
    assert detect(*LABELLED) == 1
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["face"]["ap50"], report["face"]["recall"]) == pytest.approx((1, 2 / 3))
    assert report["confusion"] == [[1, 0, 1, 0], [0, 0, 0, 1], [0] * 4, [0] * 4]
    assert (report["photos"], list(report["left_out"])) == (3, ["broken.jpg"])
    assert [face["label"] for face in results(tmp_path)[0]["faces"]] == [MASK]


def test_the_report_says_what_was_scored_by_what_and_shows_it(detect, tmp_path):
    (tmp_path / "in/more").mkdir()
    (tmp_path / "in/more/new.png").write_bytes((tmp_path / "in/a.png").read_bytes())
    assert detect(*LABELLED) == 0
    report, page = json.loads((tmp_path / "out/report.json").read_text()), (tmp_path / "out/report.html").read_text()
    assert (report["held_out"], report["unlabelled"]) == (False, ["more/new.png"]) and "threshold=" in report[
        "detector"
    ]
    assert all(words in page for words in ("held_out=false", "1 photo without labels", "a.png: 2 labelled, 1 found"))
    assert "data:image/jpeg" in page


def test_overwriting_leaves_no_old_report(detect, tmp_path):
    assert detect(*LABELLED) == 0 and detect("overwrite=true", "annotate=false") == 0
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {"results.jsonl", "run.json"}


def test_resuming_scores_again_without_detecting_again(detect, tmp_path, monkeypatch):
    (tmp_path / "labels/a.txt").rename("labels/c.txt")
    (tmp_path / "in/a.png").rename("in/c.png")  # a name that falls in the held-out fifth
    assert detect(*LABELLED) == 0
    monkeypatch.delattr(Squares, "faces")
    assert detect(*LABELLED, "resume=true", "held_out=true") == 0
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["face"]["labelled"], report["face"]["ap50"]) == pytest.approx((2, 1))
    assert detect("resume=true") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["threshold=40"], "at most 1"),
        (["held_out=true"], "need labels="),
        (["labels=labels"], "a.txt has the unknown class 'mask'"),
        (["labels=labels", "classes=mask"], "takes a mapping"),
        ([*LABELLED, "output=in/out"], "outside in"),
        (["input=clip.mkv", "labels=labels"], "is a video"),
        (["input=text.mp4"], "cannot read text.mp4"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(detect, tmp_path, clip, capsys, arguments, message):
    (tmp_path / "text.mp4").write_text("no video")
    assert detect(*arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not (tmp_path / "out").exists()


def test_a_video_gets_a_line_and_a_box_for_each_frame(detect, tmp_path, clip, capsys):
    assert detect("input=clip.mkv") == 0
    assert "40 frames. Faces in an average frame: 1.00 with_mask" in capsys.readouterr().out
    frames = VideoReader(tmp_path / "out/video.mp4")
    for number, (record, frame) in enumerate(zip(results(tmp_path), frames, strict=True)):
        assert (record["frame"], record["seconds"], frame.seconds) == pytest.approx((number, number / 10, number / 10))
        assert record["faces"][0]["box"] == pytest.approx([2 * number, 32, 2 * number + 32, 64], abs=2)
        assert frame.pixels[64, 2 * number + 16, 2] > 150  # the box's lower edge, on black


def test_a_cut_video_keeps_its_frames_and_is_named(detect, tmp_path, clip, capsys):
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 3 // 4])
    assert detect("input=clip.mkv") == 1
    *frames, last = results(tmp_path)
    assert last["status"] == "failed" and last["reason"] in capsys.readouterr().err and "clip.mkv" in last["reason"]
    assert 0 < len(frames) == len(list(VideoReader(tmp_path / "out/video.mp4"))) < 40


def test_an_interrupted_video_resumes_to_the_same_result(tmp_path, clip):
    seen = []

    def find(photos):
        seen.extend(photos)
        if len(seen) == 32:
            raise KeyboardInterrupt
        return Squares()(photos)

    with pytest.raises(KeyboardInterrupt):
        detect_video(find, clip, tmp_path / "out")
    assert not (tmp_path / "out/results.jsonl").exists() and not (tmp_path / "out/video.mp4").exists()
    detect_video(find, clip, tmp_path / "out", options=RunOptions(resume=True))
    assert len(seen) < 32 + 40
    detect_video(Squares(), clip, tmp_path / "whole")
    for name in ("results.jsonl", "video.mp4"):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_mtcnn_agrees_with_yunet_and_takes_any_size(shared_weights):
    pytest.importorskip("facenet_pytorch")
    from unmask.faces.mtcnn import MTCNN
    from unmask.faces.yunet import YuNet

    portrait = data.astronaut()[:256, 100:356]
    (face, *_), *rest = MTCNN()([portrait, scene(), portrait[:20, :20], portrait[:21, :21], portrait[:1]])
    ((reference, *_),) = YuNet(weights_dir=shared_weights)([portrait])
    np.testing.assert_allclose(face.box, reference.box, atol=12)
    np.testing.assert_allclose(face.points, reference.points, atol=6)
    assert rest == [[]] * 4
