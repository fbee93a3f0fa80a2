"""MTCNN (Zhang et al. 2016), run by facenet-pytorch: a general face detector that does not tell how a mask is worn."""

from unittest.mock import patch

import cv2
import numpy as np

from unmask.conventions import Pixels
from unmask.faces.face import Face
from unmask.io.extras import require
from unmask.io.pickled import read_tensors

LONGEST_SIDE = 2000  # pixels; the pyramid of a larger photo takes gigabytes
_PROPOSAL_THRESHOLDS = (0.6, 0.7)  # the first two stages, as published


class MTCNN:
    def __init__(self, threshold: float = 0.7, smallest_face: int = 20) -> None:
        self.smallest_face = smallest_face
        with patch("torch.load", read_tensors):  # its own call fails on recent torch
            self.network = require("facenet_pytorch", "mtcnn").MTCNN(
                min_face_size=smallest_face, thresholds=[*_PROPOSAL_THRESHOLDS, threshold], select_largest=False
            )

    def __call__(self, photos: list[Pixels]) -> list[list[Face]]:
        return [self._find(pixels) for pixels in photos]

    def _find(self, pixels: Pixels) -> list[Face]:
        scale = min(1, LONGEST_SIDE / max(pixels.shape))
        size = [round(side * scale) for side in pixels.shape[1::-1]]
        if min(size) <= self.smallest_face:  # the library fails on an empty pyramid
            return []
        boxes, scores, points = self.network.detect(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), True)
        if boxes is None:
            return []
        return [
            Face(boxes[i].astype(float) / scale, points[i].astype(float) / scale, float(scores[i]))
            for i in np.argsort(-scores, kind="stable")
        ]
