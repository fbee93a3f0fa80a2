"""Fitting the detector baselines' classifiers with scikit-learn, and copying them into tensors."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from types import ModuleType

import numpy as np
import torch
from torchvision.ops import box_iou

from unmask.annotations import LabelledPhoto
from unmask.conventions import Pixels
from unmask.errors import UnmaskError
from unmask.evaluation.average_precision import MATCH_IOU
from unmask.faces.baselines.faster_rcnn import FALSE, TRUE
from unmask.faces.baselines.features import CROP_SIZE, Extractor, face_frame
from unmask.faces.face import LABELS, Face, FaceFinder
from unmask.io.extras import require
from unmask.networks.classifiers import BoostedStumps, BroadLearner, LinearSvm

type Labeller = Callable[[LabelledPhoto, Pixels], list[tuple[Face, int]]]

NEVER = -30.0  # the margin of a class that the labels lack


def labelled_faces(photo: LabelledPhoto, pixels: Pixels) -> list[tuple[Face, int]]:
    return [(Face.upright(box), LABELS.index(label)) for box, label in zip(photo.boxes, photo.labels, strict=True)]


def judged_proposals(find: FaceFinder) -> Labeller:
    """A detector's faces, each TRUE if it lies on a labelled one, and the labelled ones themselves."""

    def label(photo: LabelledPhoto, pixels: Pixels) -> list[tuple[Face, int]]:
        (faces,) = find([pixels])
        boxes = (torch.tensor(np.array(x, float).reshape(-1, 4)) for x in ([face.box for face in faces], photo.boxes))
        overlaps = box_iou(*boxes).numpy().max(1, initial=0)
        judged = [(face, TRUE if x >= MATCH_IOU else FALSE) for face, x in zip(faces, overlaps, strict=True)]
        return judged + [(Face.upright(box), TRUE) for box in photo.boxes]

    return label


def feature_table(
    photos: Iterable[tuple[LabelledPhoto, Pixels]], label: Labeller, extract: Extractor, copies: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Vectors and their classes. Each face gives `copies`, mirrored in turn and framed as loosely as detectors do."""
    rng = np.random.default_rng(seed)

    def crops() -> Iterator[tuple[Pixels, int]]:
        for photo, pixels in photos:
            for face, number in label(photo, pixels):
                for copy in range(copies):
                    crop = face_frame(face).jittered(rng, 0.04).crop(pixels, CROP_SIZE)
                    yield np.ascontiguousarray(crop[:, :: (-1) ** copy]), number

    vectors, classes = [], []
    for batch in batched(crops(), 256, strict=False):
        vectors.append(extract([crop for crop, _ in batch]))
        classes += [number for _, number in batch]
    if len(set(classes)) < 2:
        raise UnmaskError(f"a classifier needs faces of two classes or more; these photos give {len(set(classes))}")
    return np.vstack(vectors), np.array(classes)


def fit_boosted(features: str, vectors: np.ndarray, classes: np.ndarray, rounds: int, seed: int) -> BoostedStumps:
    ensemble, tree = (require_sklearn(name) for name in ("ensemble", "tree"))
    model = BoostedStumps(features, len(LABELS), rounds)
    model.bias.fill_(NEVER)
    for number in np.unique(classes):
        stump = tree.DecisionTreeClassifier(max_depth=1, max_features="sqrt")
        booster = ensemble.AdaBoostClassifier(stump, n_estimators=rounds, random_state=seed)
        booster.fit(vectors, classes == number, _balanced(classes == number))
        model.bias[number] = 0
        for place, (fitted, weight) in enumerate(zip(booster.estimators_, booster.estimator_weights_, strict=False)):
            nodes = fitted.tree_
            below, above = weight * (2 * nodes.value[[1, 2] if nodes.node_count > 1 else [0, 0], 0].argmax(1) - 1)
            model.columns[number, place], model.thresholds[number, place] = max(nodes.feature[0], 0), nodes.threshold[0]
            model.votes[number, place] = above - below
            model.bias[number] += below
    return model


@torch.no_grad()
def fit_svm(features: str, vectors: np.ndarray, classes: np.ndarray, c: float, seed: int) -> LinearSvm:
    svm, model = require_sklearn("svm"), LinearSvm(features, len(LABELS), vectors.shape[1])
    model.planes.weight.zero_(), model.planes.bias.fill_(NEVER)
    for number in np.unique(classes):
        fitted = svm.LinearSVC(C=c, class_weight="balanced", random_state=seed).fit(vectors, classes == number)
        model.planes.weight[number], model.planes.bias[number] = torch.from_numpy(fitted.coef_[0]), fitted.intercept_[0]
    return model


@torch.no_grad()
def fit_verifier(features: str, vectors: np.ndarray, classes: np.ndarray, ridge: float, seed: int) -> BroadLearner:
    linear_model = require_sklearn("linear_model")
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        model = BroadLearner(features, 2, vectors.shape[1]).half().float()  # the nodes as they will be stored
    model.mapped.bias.copy_(-model.mapped.weight @ torch.from_numpy(vectors.mean(0)))
    nodes = model.nodes(torch.from_numpy(vectors)).double().numpy()
    fitted = linear_model.Ridge(ridge).fit(nodes, np.eye(2)[classes])
    model.readout.weight.copy_(torch.from_numpy(fitted.coef_))
    model.readout.bias.copy_(torch.from_numpy(fitted.intercept_))
    return model


def _balanced(classes: np.ndarray) -> np.ndarray:
    return 1 / np.bincount(classes)[classes.astype(int)]


def require_sklearn(module: str) -> ModuleType:
    require("sklearn", "baselines")
    return importlib.import_module(f"sklearn.{module}")
