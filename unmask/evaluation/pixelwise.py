"""PSNR, SSIM, MAE and mask overlap for one picture. Each returns a value or the reason why there is none."""

import itertools
import math

import cv2
import numpy as np
import torch
from torchmetrics.functional.image import structural_similarity_index_measure

from unmask.conventions import Mask, Pixels
from unmask.evaluation.catalog import Score
from unmask.evaluation.inputs import as_pixels

EMPTY_HOLE = "the mask is empty"
_SSIM_BORDER = 5
_SSIM_TILE = 256  # a tile at a time, as torchmetrics holds some fifty float copies of what it is given


def psnr(result: Pixels, truth: Pixels, hole: Mask | None = None) -> Score:
    """Infinite for identical pixels."""
    error = _mean_error(result, truth, hole, cv2.NORM_L2SQR)
    return error if isinstance(error, str) else 10 * math.log10(255**2 / error) if error else math.inf


def mae(result: Pixels, truth: Pixels, hole: Mask | None = None) -> Score:
    return _mean_error(result, truth, hole, cv2.NORM_L1)


def ssim(result: Pixels, truth: Pixels, hole: Mask | None = None) -> tuple[Score, Score]:
    """For the whole picture and for the hole, from one map."""
    result, truth = as_pixels(result), as_pixels(truth)
    if min(truth.shape[:2]) <= 2 * _SSIM_BORDER:
        return ("smaller than the 11 px window",) * 2
    height, width = _without_border(truth).shape[:2]
    similarity = np.ones((height, width), np.float32)
    for corner in itertools.product(range(0, height, _SSIM_TILE), range(0, width, _SSIM_TILE)):
        tile = tuple(slice(at, at + _SSIM_TILE + 2 * _SSIM_BORDER) for at in corner)
        if not np.array_equal(result[tile], truth[tile]):  # most of a large photo is left as it was
            similarity[tuple(slice(at, at + _SSIM_TILE) for at in corner)] = _ssim_map(result[tile], truth[tile])
    whole = float(similarity.mean(dtype=np.float64))
    if hole is None or not hole.any():
        return whole, EMPTY_HOLE
    inside = similarity[_without_border(hole)]
    return whole, float(inside.mean(dtype=np.float64)) if inside.size else "the hole lies in the dropped border"


def iou(predicted: Mask, true: Mask) -> float:
    union = np.count_nonzero(predicted | true)
    return float(np.count_nonzero(predicted & true) / union) if union else 1.0


def dice(predicted: Mask, true: Mask) -> float:
    jaccard = iou(predicted, true)
    return 2 * jaccard / (1 + jaccard)


def _mean_error(result: Pixels, truth: Pixels, hole: Mask | None, norm: int) -> Score:
    """OpenCV sums the bytes exactly, with no copy in floats."""
    result, truth = as_pixels(result), as_pixels(truth)
    count = truth.size if hole is None else 3 * int(np.count_nonzero(hole))
    return cv2.norm(result, truth, norm, None if hole is None else hole.view(np.uint8)) / count if count else EMPTY_HOLE


def _ssim_map(result: Pixels, truth: Pixels) -> np.ndarray:
    # Channels-last, where the depthwise convolution is three times as fast.
    pair = torch.from_numpy(np.stack([result, truth])).permute(0, 3, 1, 2).float()
    _, similarity = structural_similarity_index_measure(pair[:1], pair[1:], data_range=255.0, return_full_image=True)
    return _without_border(similarity[0].numpy().mean(axis=0))


def _without_border(plane: np.ndarray) -> np.ndarray:
    return plane[_SSIM_BORDER:-_SSIM_BORDER, _SSIM_BORDER:-_SSIM_BORDER]
