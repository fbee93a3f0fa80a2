"""PSNR, SSIM, MAE and mask overlap for one picture. Each returns a value or the reason why there is none."""

from __future__ import annotations

import numpy as np
import torch
from torchmetrics.functional.image import peak_signal_noise_ratio, structural_similarity_index_measure

from unmask.conventions import Mask, Pixels
from unmask.evaluation.catalog import Score

EMPTY_HOLE = "the mask is empty"
_SSIM_BORDER = 5
_SSIM_STRIP = 512  # rows at a time, as torchmetrics holds some fifty float copies of what it is given


def psnr(result: Pixels, truth: Pixels, hole: Mask | None = None) -> Score:
    """Infinite for identical pixels."""
    if hole is not None:
        result, truth = result[hole], truth[hole]
    if truth.size == 0:
        return EMPTY_HOLE
    return peak_signal_noise_ratio(torch.tensor(result).float(), torch.tensor(truth).float(), data_range=255.0).item()


def mae(result: Pixels, truth: Pixels, hole: Mask | None = None) -> Score:
    if hole is not None:
        result, truth = result[hole], truth[hole]
    return float(np.abs(result.astype(np.int16) - truth).mean()) if truth.size else EMPTY_HOLE


def ssim(result: Pixels, truth: Pixels, hole: Mask | None = None) -> tuple[Score, Score]:
    """For the whole picture and for the hole, from one map."""
    if min(truth.shape[:2]) <= 2 * _SSIM_BORDER:
        return ("smaller than the 11 px window",) * 2
    tops, rows = range(0, len(truth) - 2 * _SSIM_BORDER, _SSIM_STRIP), _SSIM_STRIP + 2 * _SSIM_BORDER
    similarity = np.concatenate([_ssim_map(result[top : top + rows], truth[top : top + rows]) for top in tops])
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


def _ssim_map(result: Pixels, truth: Pixels) -> np.ndarray:
    # Channels-last, where the depthwise convolution is three times as fast.
    pair = torch.from_numpy(np.stack([result, truth])).permute(0, 3, 1, 2).float()
    _, similarity = structural_similarity_index_measure(pair[:1], pair[1:], data_range=255.0, return_full_image=True)
    return _without_border(similarity[0].numpy().mean(axis=0))


def _without_border(plane: np.ndarray) -> np.ndarray:
    return plane[_SSIM_BORDER:-_SSIM_BORDER, _SSIM_BORDER:-_SSIM_BORDER]
