"""YuNet (Wu et al. 2023), run by OpenCV: a general face detector that does not tell how a mask is worn."""

import cv2
import numpy as np

from unmask.conventions import Pixels
from unmask.faces.face import Face
from unmask.io.registry import fetch

LARGEST_FACE = 260  # pixels; YuNet was trained on faces up to about 300


class YuNet:
    def __init__(self, threshold: float = 0.6, weights_dir: str | None = None) -> None:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self.network = cv2.FaceDetectorYN.create(str(fetch("yunet", weights_dir)), "", (32, 32), threshold)

    def __call__(self, photos: list[Pixels]) -> list[list[Face]]:
        return [self._find(pixels, 2000) or self._find(pixels, LARGEST_FACE) for pixels in photos]

    def _find(self, pixels: Pixels, longest_side: int) -> list[Face]:
        scale = min(1, longest_side / max(pixels.shape))
        size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
        self.network.setInputSize(size)
        _, rows = self.network.detect(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)[..., ::-1])
        return [
            Face(np.r_[row[:2], row[:2] + row[2:4]] / scale, row[4:14].reshape(5, 2) / scale, float(row[14]))
            for row in ([] if rows is None else rows.astype(float))
            if np.isfinite(row).all() and row[2:4].min() > 1
        ]
