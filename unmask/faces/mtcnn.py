"""MTCNN (Zhang et al. 2016), run by facenet-pytorch: a general face detector that does not tell how a mask is worn."""

import cv2
import numpy as np
import torch

from unmask.conventions import Pixels
from unmask.faces.face import Face
from unmask.io.extras import package_folder, require
from unmask.io.pickled import read_tensors

LONGEST_SIDE = 2000  # pixels; the pyramid of a larger photo takes gigabytes
_PROPOSAL_THRESHOLDS = (0.6, 0.7)  # the first two stages, as published
_PYRAMID_STEP = 0.709  # as published


class MTCNN:
    def __init__(self, threshold: float = 0.7, smallest_face: int = 20) -> None:
        self.smallest_face, self.thresholds = smallest_face, [*_PROPOSAL_THRESHOLDS, threshold]
        # The library's own MTCNN class reads its weights with a call that torch refuses, so we load the stages.
        self.library = require("facenet_pytorch", "mtcnn").models.mtcnn
        self.stages = [kind(pretrained=False) for kind in (self.library.PNet, self.library.RNet, self.library.ONet)]
        for stage, name in zip(self.stages, ("pnet", "rnet", "onet"), strict=True):
            stage.load_state_dict(read_tensors(package_folder("facenet_pytorch") / f"data/{name}.pt"))

    def __call__(self, photos: list[Pixels]) -> list[list[Face]]:
        return [self._find(pixels) for pixels in photos]

    def _find(self, pixels: Pixels) -> list[Face]:
        scale = min(1, LONGEST_SIDE / max(pixels.shape))
        size = [round(side * scale) for side in pixels.shape[1::-1]]
        if min(size) <= self.smallest_face:  # the library fails on an empty pyramid
            return []
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        with torch.no_grad():
            (rows,), (points,) = self.library.detect_face(
                pixels, self.smallest_face, *self.stages, self.thresholds, _PYRAMID_STEP, "cpu"
            )
        return [
            Face(rows[i, :4].astype(float) / scale, points[i].astype(float) / scale, float(rows[i, 4]))
            for i in np.argsort(-rows[:, 4], kind="stable")
        ]
