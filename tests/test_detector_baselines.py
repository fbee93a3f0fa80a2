import json
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.ensemble import AdaBoostClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from data_synth import draw_mask
from unmask.cli import main
from unmask.devices import Runtime
from unmask.faces.baselines.faster_rcnn import FALSE, TRUE, FasterRcnn
from unmask.faces.face import WITH_MASK, WITHOUT_MASK, Face
from unmask.io.images import write_png
from unmask.io.results import read_records
from unmask.networks.classifiers import BoostedStumps, BroadLearner
from unmask.networks.faster_rcnn import FasterRcnnNetwork
from unmask.training.classifiers import fit_boosted, fit_svm, fit_verifier


@pytest.fixture
def blobs():
    rng = np.random.default_rng(0)
    classes = rng.choice(3, 300, p=[0.6, 0.3, 0.1])
    return (rng.normal(size=(300, 9)) + rng.normal(size=(3, 9))[classes]).astype(np.float32), classes


@pytest.fixture
def labelled_set(faces, tmp_path, monkeypatch):
    """Both portraits, bare and in several masks, with YOLO labels."""
    monkeypatch.chdir(tmp_path)
    Path("set/labels").mkdir(parents=True)
    Path("set/classes.txt").write_text(f"{WITH_MASK}\n{WITHOUT_MASK}\n")
    for number in range(16):
        (pixels, landmarks), is_bare = faces[number % 2], number >= 8
        pixels = (
            pixels if is_bare else draw_mask(pixels, landmarks, np.random.default_rng(number), wear="proper").pixels
        )
        write_png(Path(f"set/images/{number}.png"), pixels)
        low, high = Face.around(landmarks).box.reshape(2, 2) / len(pixels)
        Path(f"set/labels/{number}.txt").write_text(" ".join(map(str, [int(is_bare), *(low + high) / 2, *high - low])))


def test_stored_stumps_vote_as_scikit_learn_does(blobs, tmp_path):
    vectors, classes = blobs
    model = fit_boosted("hog", vectors, classes, 30, seed=3)
    margins = model(torch.from_numpy(vectors)).numpy()
    for number in range(3):
        stump, is_member = DecisionTreeClassifier(max_depth=1, max_features="sqrt"), classes == number
        theirs = AdaBoostClassifier(stump, n_estimators=30, random_state=3)
        theirs.fit(vectors, is_member, compute_sample_weight("balanced", is_member))
        expected = theirs.decision_function(vectors) * theirs.estimator_weights_.sum() / 2
        np.testing.assert_allclose(margins[:, number], expected, atol=1e-4)
    model.save_pretrained(tmp_path)
    stored = BoostedStumps.from_pretrained(tmp_path)(torch.from_numpy(vectors)).numpy()
    assert (stored.argmax(1) == margins.argmax(1)).mean() > 0.99


def test_the_svm_has_scikit_learns_margins_and_never_names_a_class_that_it_did_not_see(blobs):
    vectors, classes = (x[blobs[1] != 1] for x in blobs)
    margins = fit_svm("hog", vectors, classes, 0.5, seed=0)(torch.from_numpy(vectors)).detach().numpy()
    theirs = LinearSVC(C=0.5, class_weight="balanced", random_state=0).fit(vectors, classes)
    np.testing.assert_allclose(margins[:, 2], theirs.decision_function(vectors), atol=1e-4)
    assert set(margins.argmax(1)) == {0, 2}


@torch.no_grad()
def test_the_broad_learner_solves_its_ridge_regression_and_is_not_linear():
    vectors = np.random.default_rng(0).normal(size=(600, 4)).astype(np.float32)
    classes = (vectors[:, 0] * vectors[:, 1] > 0).astype(int)
    model = fit_verifier("hog", vectors[:400], classes[:400], 0.1, seed=0)
    nodes = model.nodes(torch.from_numpy(vectors[:400])).double().numpy()
    nodes -= nodes.mean(0)
    expected = np.linalg.solve(nodes.T @ nodes + 0.1 * np.eye(nodes.shape[1]), nodes.T @ np.eye(2)[classes[:400]])
    np.testing.assert_allclose(model.readout.weight.T, expected, atol=1e-5)
    assert (model(torch.from_numpy(vectors[400:])).argmax(1).numpy() == classes[400:]).mean() > 0.85


@pytest.mark.parametrize("fit", ["boosted haar", "boosted lbp", "boosted hog", "svm hog"])
def test_a_baseline_is_fitted_on_a_users_labels_and_scored_by_detect(labelled_set, fit):
    model, features = fit.split()
    more = ["rounds=40"] if model == "boosted" else []
    assert main(["fit_detector", f"model={model}", f"features={features}", "input=set", "output=fit", *more]) == 0
    assert {x.suffix for x in Path("fit").glob("[!.]*")} == {".json", ".safetensors"}
    detector = [f"detector={model}", "detector.weights=fit", "detector.finder=own"]
    assert main(["detect", "input=set/images", "labels=set", "output=found", *detector]) == 0
    labels = {int(x["name"]): x["faces"][0]["label"] for x in read_records(Path("found/results.jsonl"))}
    assert sum((label == WITHOUT_MASK) == (number >= 8) for number, label in labels.items()) >= 14
    assert "map50" in json.dumps(json.loads(Path("found/report.json").read_text()))


def test_faster_rcnn_is_trained_verified_and_run(labelled_set):
    assert main(["train", "experiment=faster-rcnn-smoke", "data.scenes_root=set", "output=run"]) == 0
    assert main(["fit_detector", "model=verifier", "detector_weights=run", "input=set", "copies=1", "output=fit"]) == 0
    counts = []
    for more in ([], ["detector.verifier_weights=fit"]):
        detector = ["detector=faster-rcnn", "detector.weights=run", "threshold=0.05", *more]
        assert main(["detect", "input=set/images/0.png", f"output=found{len(more)}", *detector]) == 0
        counts += [len(x["faces"]) for x in read_records(Path(f"found{len(more)}/results.jsonl"))]
    assert counts[0] > counts[1]  # four steps leave it proposing faces everywhere


@torch.no_grad()
def test_faster_rcnns_best_face_is_torchvisions():
    torch.manual_seed(0)
    network, images = FasterRcnnNetwork(16, (1, 1, 1)).eval(), torch.randn(1, 3, 96, 128)
    ((boxes, probabilities),) = network(images)
    pictures, features = network._features(images)
    proposals, _ = network.stages.rpn(pictures, features)
    (theirs,), _ = network.stages.roi_heads(features, proposals, pictures.image_sizes)
    best = probabilities[:, 1:].amax(1).argmax()
    torch.testing.assert_close(probabilities[best, theirs["labels"][0]], theirs["scores"][0])
    torch.testing.assert_close(boxes[best].clamp(torch.zeros(4), torch.tensor([128.0, 96] * 2)), theirs["boxes"][0])


@pytest.mark.parametrize("verdict", [FALSE, TRUE])
def test_the_verifier_removes_the_faces_that_it_calls_false(faces, tmp_path, verdict):
    FasterRcnnNetwork(16, (1, 1, 1)).save_pretrained(tmp_path / "detector")
    verifier = BroadLearner("hog", 2, 900)
    verifier.readout.bias.data[verdict] = 100
    verifier.save_pretrained(tmp_path / "verifier")
    options = tmp_path / "detector", 0.05, Runtime("cpu")
    (plain,), (verified,) = (
        FasterRcnn(*options, verifier_weights=x)([faces[0][0]]) for x in (None, tmp_path / "verifier")
    )
    assert plain and len(verified) == len(plain) * (verdict == TRUE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("detect input=set/images detector=svm", "ships no weights"),
        ("detect input=set/images detector=faster-rcnn", "ships no weights"),
        ("detect input=set/images detector=svm detector.weights=set", "cannot load"),
        ("fit_detector input=set model=forest", "must be boosted, svm, verifier"),
        ("fit_detector input=set model=svm features=sift", "features must be"),
        ("fit_detector input=set model=svm rounds=5", "only with model=boosted"),
        ("fit_detector input=set model=boosted rounds=0", "above 0"),
        ("fit_detector input=set model=verifier", "needs detector_weights="),
        ("fit_detector input=set model=boosted classes={without_mask:with_mask}", "two classes or more"),
    ],
)
def test_mistakes_are_one_line(labelled_set, capsys, arguments, message):
    assert main(arguments.split()) == 2 and message in capsys.readouterr().err
