"""Faster R-CNN on our detector's pyramid, and a broad learner that removes its false faces (after Wang et al. 2021)."""

import copy
from pathlib import Path

import numpy as np
import torch

from unmask.conventions import Pixels
from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.faces.baselines.classified import CropScorer
from unmask.faces.detector import SMALLEST_FACE, Detector
from unmask.faces.face import UPRIGHT_POINTS, Face
from unmask.networks.classifiers import BroadLearner
from unmask.networks.faster_rcnn import FasterRcnnNetwork

FALSE, TRUE = range(2)  # the verifier's classes


class FasterRcnn(Detector):
    network_class = FasterRcnnNetwork

    def __init__(
        self,
        weights: str | Path | None = None,
        threshold: float = 0.7,
        runtime: Runtime | None = None,
        smallest_face: float = SMALLEST_FACE,
        verifier_weights: str | Path | None = None,
    ) -> None:
        if not weights:
            raise UnmaskError(
                "detector=faster-rcnn ships no weights: make some with `unmask train experiment=faster-rcnn`"
            )
        runtime = copy.copy(runtime or Runtime())
        runtime.dtype = torch.float32  # bfloat16 cannot hold a box's corners
        super().__init__(weights, threshold, runtime, smallest_face)
        self.verify = CropScorer(BroadLearner.from_pretrained(verifier_weights), runtime) if verifier_weights else None

    def __call__(self, photos: list[Pixels]) -> list[list[Face]]:
        found = super().__call__(photos)
        if self.verify is None:
            return found
        return [
            [face for face, votes in zip(faces, self.verify(pixels, faces), strict=True) if votes.argmax() == TRUE]
            for pixels, faces in zip(photos, found, strict=True)
        ]

    def _proposals(self, images: torch.Tensor) -> list[np.ndarray]:
        with self.runtime.inference():
            found = self.network(images)
        tables = []
        for boxes, probabilities in ((x.cpu().double().numpy() for x in picture) for picture in found):
            scores, sides = probabilities[:, 1:].sum(1, keepdims=True), boxes[:, 2:] - boxes[:, :2]
            points = (boxes[:, None, :2] + UPRIGHT_POINTS * sides[:, None]).reshape(-1, 10)  # it finds none
            table = np.hstack([boxes, points, probabilities[:, 1:] / scores.clip(1e-9), scores])
            tables.append(table[(scores[:, 0] >= self.threshold) & (sides.min(1) > 1)])
        return tables
