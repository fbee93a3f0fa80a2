"""Whole-picture scores hide blur, since most of a picture is untouched. These look only where the hole is."""

import cv2
import numpy as np

from unmask.conventions import Mask, Pixels
from unmask.evaluation.catalog import Score
from unmask.evaluation.pixelwise import EMPTY_HOLE

CROP_SIZE, LPIPS_CROP_SIZE = 256, 128
_RIM = 4  # pixels of the hole that are left out, since the seam is an edge too
_BLUR_REACH = 8  # beyond which neither the Gaussian nor the gradient looks


def square(pixels: Pixels, hole: Mask, size: int | None = None) -> Pixels:
    """The square around the hole's bounding box, kept within the picture, and resized by area if `size` is given."""
    left, top, width, height = cv2.boundingRect(hole.view(np.uint8))
    side = min(max(width, height), *hole.shape)
    x, y = np.clip([left + (width - side) // 2, top + (height - side) // 2], 0, np.array(hole.shape[::-1]) - side)
    crop = pixels[y : y + side, x : x + side]
    return crop if size is None else cv2.resize(crop, (size, size), interpolation=cv2.INTER_AREA)


def edge_ratio(result: Pixels, truth: Pixels, hole: Mask) -> Score:
    """The 95th percentile of the gradient's length in the hole, over the truth's. 1 is as crisp as the real face."""
    if not hole.any():
        return EMPTY_HOLE
    left, top, width, height = cv2.boundingRect(hole.view(np.uint8))
    near = np.s_[
        max(top - _BLUR_REACH, 0) : top + height + _BLUR_REACH, max(left - _BLUR_REACH, 0) : left + width + _BLUR_REACH
    ]
    inner = cv2.erode(hole[near].view(np.uint8), np.ones((2 * _RIM + 1,) * 2, np.uint8)) > 0
    if min(inner.shape) < 2 or not inner.any():
        return f"the hole is under {2 * _RIM + 1} px wide"
    found, real = (_edge_strength(pixels[near], inner) for pixels in (result, truth))
    return found / real if real > 1e-3 else "the truth is flat in the hole"


def _edge_strength(pixels: Pixels, inside: Mask) -> float:
    grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 1)
    return float(np.percentile(np.hypot(*np.gradient(grey))[inside], 95))
