"""Find faces, then classify each crop: with boosted features (after Dewantara 2020) or an SVM."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from unmask.conventions import Pixels
from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.faces.baselines.features import CROP_SIZE, extractor, face_frame
from unmask.faces.detector import Detector
from unmask.faces.face import LABELS, Face
from unmask.faces.yunet import YuNet
from unmask.networks.classifiers import BoostedStumps, FeatureClassifier, LinearSvm


class CropScorer:
    """A stored classifier, with the features that it was fitted on."""

    def __init__(self, classifier: FeatureClassifier, runtime: Runtime) -> None:
        self.classifier, self.extract = classifier, extractor(classifier.config["features"], runtime)

    def __call__(self, pixels: Pixels, faces: Sequence[Face]) -> np.ndarray:
        """(faces, classes): the softmax of the margins, which ranks the faces but is not calibrated."""
        if not faces:
            return np.empty((0, self.classifier.config["classes"]))
        vectors = self.extract([face_frame(face).crop(pixels, CROP_SIZE) for face in faces])
        with torch.no_grad():
            return self.classifier(torch.from_numpy(vectors)).softmax(1).numpy()


class ClassifiedFaces:
    def __init__(
        self,
        kind: str,
        weights: str | Path | None = None,
        finder: str = "yunet",
        threshold: float = 0.6,
        runtime: Runtime | None = None,
    ) -> None:
        """`kind` is boosted or svm. The `finder`, yunet or own, gives the boxes and their scores."""
        if not weights:
            raise UnmaskError(f"detector={kind} ships no weights: make some with `unmask fit_detector model={kind}`")
        if finder not in ("yunet", "own"):
            raise UnmaskError(f"detector.finder must be yunet or own, not {finder}")
        runtime, classifier = runtime or Runtime(), {"boosted": BoostedStumps, "svm": LinearSvm}[kind]
        self.score = CropScorer(classifier.from_pretrained(weights), runtime)
        self.find = YuNet(threshold) if finder == "yunet" else Detector(threshold=threshold, runtime=runtime)

    def __call__(self, photos: list[Pixels]) -> list[list[Face]]:
        return [
            [
                replace(face, label=LABELS[probabilities.argmax()], probabilities=probabilities)
                for face, probabilities in zip(faces, self.score(pixels, faces), strict=True)
            ]
            for pixels, faces in zip(photos, self.find(photos), strict=True)
        ]
