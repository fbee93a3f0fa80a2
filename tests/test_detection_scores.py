import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from unmask.annotations import LabelledPhoto
from unmask.errors import UnmaskError
from unmask.evaluation.average_precision import score_detections
from unmask.faces.face import LABELS
from unmask.reports.detector_scores import write_detection_report

MASK, BARE, WRONG = LABELS


def cell(index):
    return [30.0 * index, 0.0, 30.0 * index + 20, 20.0]


def photo(labels):
    return LabelledPhoto("a", Path("a.jpg"), np.reshape([cell(i) for i in range(len(labels))], (-1, 4)), list(labels))


def face(index, score, label=MASK):
    return {"box": cell(index), "score": score, "label": label}


def average_precision(hits, labelled):
    """COCO's definition, from hits in order of score."""
    right = np.cumsum(hits)
    precision, recall = right / np.arange(1, len(hits) + 1), right / labelled
    return np.mean([precision[recall >= level].max(initial=0) for level in np.linspace(0, 1, 101)])


def test_a_worked_example():
    found = [face(0, 0.9), face(0, 0.8), face(1, 0.7), face(2, 0.1, BARE)]
    scores = score_detections([photo([MASK, BARE, BARE]), photo([])], [found, [face(0, 0.05)]], 0.5)
    assert scores.confusion == [[1, 0, 0, 0], [1, 0, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0]]
    assert (scores.face.precision, scores.face.recall) == pytest.approx((2 / 3, 2 / 3))
    assert scores.face.ap50 == pytest.approx((34 + 67 * 3 / 4) / 101)
    assert scores.map50 == pytest.approx((1 + 51 / 101) / 2)
    assert (scores.classes[WRONG].ap50, scores.classes[BARE].precision, scores.classes[BARE].f1) == (None, None, 0)
    assert scores.sizes["16 to under 32 px"] == (2, 3)


@pytest.mark.parametrize("seed", range(3))
def test_random_scenes_agree_with_the_definition_and_scikit_learn(seed):
    rng, photos, found, rows = np.random.default_rng(seed), [], [], []
    for count in rng.integers(0, 9, 12):
        labels, faces = rng.choice(LABELS, count).tolist(), []
        for index, truth in enumerate([*labels, "none", "none"]):
            guess, score = str(rng.choice([*LABELS, truth, truth, "none"])), rng.random()
            faces += [face(index, score, guess)] * (guess != "none")
            rows.append((truth, guess, score))
        photos.append(photo(labels)), found.append(faces)
    scores = score_detections(photos, found, 0.4)
    truth, guess, score = map(np.array, zip(*sorted(rows, key=lambda row: -row[2]), strict=True))

    kept = np.where(score >= 0.4, guess, "none")
    matrix = confusion_matrix(truth, kept, labels=[*LABELS, "none"])
    matrix[-1, -1] = 0
    assert scores.confusion == matrix.tolist()
    expected = np.transpose(precision_recall_fscore_support(truth, kept, labels=LABELS, average=None))
    for (label, ours), theirs in zip(scores.classes.items(), expected, strict=True):
        assert (ours.precision, ours.recall, ours.f1, ours.labelled) == pytest.approx(theirs)
        assert ours.ap50 == pytest.approx(average_precision(truth[guess == label] == label, ours.labelled))
        assert ours.f1_curve[38] == ours.f1
    is_face = truth != "none"
    assert scores.face.ap50 == pytest.approx(average_precision(is_face[guess != "none"], is_face.sum()))


def test_a_crowd_is_not_capped_at_100_faces():
    scores = score_detections([photo([BARE] * 130)], [[face(i, 0.9, BARE) for i in range(130)]], 0.5)
    assert (scores.face.ap50, scores.map50, scores.map) == pytest.approx((1, 1, 1))


def test_a_loose_box_counts_only_at_the_lower_overlaps():
    scores = score_detections([photo([MASK])], [[{"box": [0, 0, 20, 12.5], "score": 1, "label": MASK}]], 0.5)
    assert (scores.map50, scores.map) == pytest.approx((1, 0.3))


def test_nothing_found_scores_zero_and_nothing_labelled_is_refused():
    scores = score_detections([photo([MASK]), photo([])], [[], []], 0.5)
    assert (scores.face.ap50, scores.map50, scores.face.recall, scores.face.precision) == (0, 0, 0, None)
    with pytest.raises(UnmaskError, match="nothing to score"):
        score_detections([photo([])], [[face(0, 0.9)]], 0.5)


def test_the_report_keeps_file_names_as_text(tmp_path):
    scores = score_detections([photo([MASK])], [[face(0, 0.9)]], 0.5)
    write_detection_report(tmp_path, scores, {"<i>50%.jpg": "unreadable"})
    assert json.loads((tmp_path / "report.json").read_text())["face"]["ap50"] == pytest.approx(1)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;50%.jpg" in page and page.count("image/svg+xml") == 2
    assert r"50\%" in (tmp_path / "report.tex").read_text(encoding="utf-8")


def test_a_face_in_doubt_competes_in_each_class():
    photo = LabelledPhoto("a", Path("a.jpg"), np.array([[0.0, 0, 10, 10]]), [LABELS[2]])
    face = {
        "box": [0, 0, 10, 10],
        "score": 0.9,
        "label": LABELS[0],
        "chances": dict(zip(LABELS, (0.6, 0, 0.4), strict=True)),
    }
    scores = score_detections([photo], [[face]], 0.5).classes[LABELS[2]]
    assert (scores.ap50, scores.recall) == pytest.approx((1, 0))
