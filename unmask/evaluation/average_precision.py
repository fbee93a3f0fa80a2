"""How well detections match labelled faces."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torchmetrics.detection import MeanAveragePrecision
from torchvision.ops import box_iou

from unmask.annotations import LabelledPhoto
from unmask.errors import UnmaskError
from unmask.faces.face import LABELS

ANY_FACE = "any face"
LOWEST_SCORE = 0.02  # AP needs the whole ranking, so detectors are run down to this score
MATCH_IOU = 0.5
RECALLS = np.linspace(0, 1, 101)
THRESHOLDS = np.arange(2, 100) / 100
SIZE_EDGES = (0, 16, 32, 96, np.inf)
_NOTHING = len(LABELS)  # the row of false faces and the column of missed ones

Found = Sequence[dict[str, Any]]  # one photo's faces, as `Face.record` gives them
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class ClassScores:
    """None where there is nothing to divide by. AP uses every detection; the rest those at the threshold."""

    labelled: int
    found: int
    ap50: float | None
    ap: float | None  # the mean over IoU 0.50, 0.55, ... 0.95
    precision: float | None
    recall: float | None
    f1: float | None
    precision_curve: list[float]  # at RECALLS
    f1_curve: list[float]  # at THRESHOLDS


@dataclass(frozen=True)
class DetectionScores:
    photos: int
    threshold: float
    face: ClassScores  # a face found with the wrong class still counts
    classes: dict[str, ClassScores]
    map50: float  # over the classes that are labelled
    map: float
    confusion: list[list[int]]  # rows are labels, columns detections; both are LABELS and then "nothing"
    sizes: dict[str, tuple[int, int]]  # faces found and faces labelled, by the box's longer side


@dataclass(frozen=True)
class _Pairs:
    """A row for each labelled face with the detection that it got, and for each detection that got no face."""

    truth: NDArray[np.int64]
    guess: NDArray[np.int64]
    score: Floats
    size: Floats

    def confusion(self, threshold: float) -> NDArray[np.int64]:
        matrix = np.zeros((_NOTHING + 1, _NOTHING + 1), np.int64)
        np.add.at(matrix, (self.truth, np.where(self.score >= threshold, self.guess, _NOTHING)), 1)
        matrix[_NOTHING, _NOTHING] = 0
        return matrix


def score_detections(photos: Sequence[LabelledPhoto], found: Sequence[Found], threshold: float) -> DetectionScores:
    """`found` holds each photo's detections down to LOWEST_SCORE."""
    if not any(photo.labels for photo in photos):
        raise UnmaskError("there is nothing to score: none of the photos that were read has a labelled face")
    truths = [_tensors(photo.boxes, photo.labels) for photo in photos]
    guesses = [_ranked(faces) for faces in found]
    pairs = _Pairs(*map(np.concatenate, zip(*map(_pair, truths, guesses, strict=False), strict=True)))
    matrices = np.stack([pairs.confusion(value) for value in (threshold, *THRESHOLDS)])
    per_class = [_ranked(_under_each_label(faces)) for faces in found]
    by_class, merged = _precisions(per_class, truths), _precisions(_one_class(guesses), _one_class(truths))
    classes = {label: _class_scores(matrices, slice(i, i + 1), by_class.get(i)) for i, label in enumerate(LABELS)}
    return DetectionScores(
        photos=len(photos),
        threshold=threshold,
        face=_class_scores(matrices, slice(_NOTHING), merged[0]),
        classes=classes,
        map50=float(np.mean([scores.ap50 for scores in classes.values() if scores.ap50 is not None])),
        map=float(np.mean([scores.ap for scores in classes.values() if scores.ap is not None])),
        confusion=matrices[0].tolist(),
        sizes=_by_size(pairs, threshold),
    )


def _tensors(boxes: Any, labels: Sequence[str]) -> dict[str, torch.Tensor]:
    return {
        "boxes": torch.tensor(boxes, dtype=torch.float64).reshape(-1, 4),
        "labels": torch.tensor([LABELS.index(label) for label in labels], dtype=torch.int64),
    }


def _ranked(faces: Found) -> dict[str, torch.Tensor]:
    faces = sorted(faces, key=lambda face: -face["score"])
    scores = torch.tensor([face["score"] for face in faces], dtype=torch.float64)
    return _tensors([face["box"] for face in faces], [face["label"] for face in faces]) | {"scores": scores}


def _under_each_label(faces: Found) -> Found:
    """As in COCO's practice, a face in doubt competes in each class that it may belong to."""
    return [
        face | {"label": label, "score": face["score"] * probability}
        for face in faces
        for label, probability in face.get("chances", {face["label"]: 1}).items()
        if label == face["label"] or face["score"] * probability >= LOWEST_SCORE
    ]


def _one_class(photos: list[dict[str, torch.Tensor]]) -> list[dict[str, torch.Tensor]]:
    return [photo | {"labels": torch.zeros_like(photo["labels"])} for photo in photos]


def _precisions(guesses: list[dict[str, torch.Tensor]], truths: list[dict[str, torch.Tensor]]) -> dict[int, Floats]:
    """COCO's interpolated precision (10 IoUs, RECALLS) of each class, without its cap of 100 faces a photo."""
    most = max(100, *(len(guess["scores"]) for guess in guesses))
    metric = MeanAveragePrecision(
        iou_thresholds=np.linspace(MATCH_IOU, 0.95, 10).tolist(),
        rec_thresholds=RECALLS.tolist(),
        max_detection_thresholds=[1, 10, most],
        extended_summary=True,
        sync_on_compute=False,  # only the main process scores
    )
    metric.update(guesses, truths)
    result = metric.compute()
    # Its own `map` is -1 once the cap is raised, so the means are taken from this table.
    table = result["precision"][..., 0, -1].numpy()
    return {label: table[..., column] for column, label in enumerate(result["classes"].reshape(-1).tolist())}


def _pair(truth: dict[str, torch.Tensor], guess: dict[str, torch.Tensor]) -> tuple[np.ndarray, ...]:
    """Surest first, each detection takes the free face it overlaps most, so a higher threshold only drops pairs."""
    overlaps = box_iou(guess["boxes"], truth["boxes"]).numpy()
    faces, detections = len(truth["labels"]), len(guess["labels"])
    taken_by = np.full(faces, detections)  # one past the end stands for no detection
    for index, row in enumerate(overlaps):
        free = np.where(taken_by == detections, row, 0)
        if faces and free.max() >= MATCH_IOU:
            taken_by[free.argmax()] = index
    false = np.setdiff1d(np.arange(detections), taken_by)
    order = np.r_[taken_by, false]
    sides = (truth["boxes"][:, 2:] - truth["boxes"][:, :2]).numpy()
    return (
        np.r_[truth["labels"].numpy(), np.full(len(false), _NOTHING)],
        np.r_[guess["labels"].numpy(), _NOTHING][order],
        np.r_[guess["scores"].numpy(), -1][order],
        np.r_[sides.max(1), np.full(len(false), np.nan)],
    )


def _class_scores(matrices: NDArray[np.int64], members: slice, precisions: Floats | None) -> ClassScores:
    """`matrices` are the confusion at the threshold and then at each of THRESHOLDS."""
    right, labelled, found = (
        part.sum((1, 2)) for part in (matrices[:, members, members], matrices[:, members], matrices[..., members])
    )
    f1 = 2 * right / np.maximum(labelled + found, 1)
    curves = precisions if labelled[0] else None
    return ClassScores(
        labelled=int(labelled[0]),
        found=int(found[0]),
        ap50=None if curves is None else float(curves[0].mean()),
        ap=None if curves is None else float(curves.mean()),
        precision=float(right[0] / found[0]) if found[0] else None,
        recall=float(right[0] / labelled[0]) if labelled[0] else None,
        f1=float(f1[0]) if labelled[0] + found[0] else None,
        precision_curve=[] if curves is None else curves[0].tolist(),
        f1_curve=[] if curves is None else f1[1:].tolist(),
    )


def _by_size(pairs: _Pairs, threshold: float) -> dict[str, tuple[int, int]]:
    sizes = {}
    for low, high in pairwise(SIZE_EDGES):
        scores = pairs.score[(pairs.size >= low) & (pairs.size < high)]
        name = f"{low} px or more" if high == np.inf else f"{low} to under {high} px"
        sizes[name] = (int((scores >= threshold).sum()), len(scores))
    return sizes
