"""Flicker: the mean size of the second difference in time. Steady motion has little, and jitter much."""

from collections import deque

import cv2
import numpy as np

from unmask.conventions import Mask, Pixels


class Flicker:
    """Give it a clip's frames in order."""

    def __init__(self) -> None:
        self._recent: deque[tuple[np.ndarray, Mask | None]] = deque(maxlen=3)

    def __call__(self, pixels: Pixels, hole: Mask | None = None) -> float | None:
        """That of the frame before this one, in grey levels inside its hole. None if it has no neighbour or no hole."""
        grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 1)
        self._recent.append((grey, hole))
        if len(self._recent) < 3:
            return None
        (before, _), (middle, hole), (after, _) = self._recent
        if hole is not None and not hole.any():
            return None
        inside = ... if hole is None else hole
        return float(np.abs(before[inside] - 2 * middle[inside] + after[inside]).mean())
