"""NIQE (Mittal et al. 2013), with MATLAB's grey and resize."""

import math
from pathlib import Path

import cv2
import numpy as np
from scipy.special import gamma

from unmask.conventions import Pixels
from unmask.evaluation.catalog import Score
from unmask.evaluation.inputs import as_pixels

FEATURES = 36
SIGNED_FEATURES = np.isin(np.arange(FEATURES) % 18, [3, 7, 11, 15])  # the means; shapes and scales are positive

_BLOCK = 96
_MATLAB_GREY = np.array([0.298936021293775, 0.587043074451121, 0.114020904255103])
_MATLAB_HALVING = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256  # imresize's antialiased cubic at scale 1/2
_WINDOW = cv2.getGaussianKernel(7, 7 / 6)
_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))
# The shape parameter is the entry of this table whose moment ratio is nearest; the ratio rises with the shape.
_SHAPES = np.arange(200, 10001) / 1000
_RATIOS = gamma(2 / _SHAPES) ** 2 / (gamma(1 / _SHAPES) * gamma(3 / _SHAPES))
_RATIO_EDGES = (_RATIOS[:-1] + _RATIOS[1:]) / 2


class Niqe:
    """The distance between a picture's Gaussian of block features and that of pristine pictures."""

    def __init__(self, pristine_model: Path) -> None:
        with np.load(pristine_model) as arrays:
            self.mean, self.covariance = arrays["mu_pris_param"].ravel(), arrays["cov_pris_param"]

    def __call__(self, pixels: Pixels) -> Score:
        height, width = (side - side % _BLOCK for side in pixels.shape[:2])
        features = block_features(pixels[:height, :width], _BLOCK)
        if len(features) < 2:
            return f"needs two {_BLOCK} px blocks that are not flat"
        shift = self.mean - features.mean(axis=0)
        pooled = (self.covariance + np.cov(features, rowvar=False)) / 2
        return float(np.sqrt(shift @ np.linalg.pinv(pooled, hermitian=True) @ shift))


def block_features(pixels: Pixels, block: int) -> np.ndarray:
    """(blocks, 36) for blocks that cover the picture, without those too flat to have a distribution."""
    if min(pixels.shape[:2]) < block:
        return np.empty((0, FEATURES))
    height, width = (side - side % 2 for side in pixels.shape[:2])
    grey = np.rint(as_pixels(pixels)[:height, :width] @ _MATLAB_GREY)
    halved = cv2.sepFilter2D(grey, -1, _MATLAB_HALVING, _MATLAB_HALVING, anchor=(3, 3), borderType=cv2.BORDER_REFLECT)
    # Corners at half scale, spread evenly: blocks overlap a little where they do not divide the side.
    tops, lefts = (np.linspace(0, (n - block) // 2, math.ceil(n / block)).round().astype(int) for n in (height, width))
    scales = []
    for plane, step in ((grey, 2), (halved[::2, ::2], 1)):
        windows = np.lib.stride_tricks.sliding_window_view(_normalise(plane), (block // 2 * step,) * 2)
        scales.append(np.concatenate([_scale_features(windows[top * step, lefts * step]) for top in tops]))
    features = np.concatenate(scales, axis=1)
    return features[np.isfinite(features).all(axis=1)]


def _normalise(grey: np.ndarray) -> np.ndarray:
    """Equation 1: subtract the local mean, divide by the local deviation."""
    mean, power = (cv2.sepFilter2D(x, -1, _WINDOW, _WINDOW, borderType=cv2.BORDER_REPLICATE) for x in (grey, grey**2))
    detail = grey - mean
    # On flat ground the difference is rounding noise, whose sign would decide which half of the fit it joins.
    detail[np.abs(detail) < 1e-9] = 0
    return detail / (np.sqrt(np.abs(power - mean**2)) + 1)


def _scale_features(blocks: np.ndarray) -> np.ndarray:
    """(blocks, side, side) -> (blocks, 18)."""
    products = [blocks * np.roll(blocks, shift, axis=(1, 2)) for shift in _NEIGHBOURS]
    shape, left, right = _fit_asymmetric_gaussian(np.stack([blocks, *products]).reshape(5, len(blocks), -1))
    mean = (right - left) * gamma(2 / shape) / gamma(1 / shape)  # equation 8
    neighbours = np.stack([shape, mean, left, right], axis=-1)[1:]
    return np.column_stack([shape[0], (left[0] + right[0]) / 2, *neighbours])


def _fit_asymmetric_gaussian(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Shape and left and right scale along the last axis, by matching moments; NaN where a side is empty."""
    negative, positive = np.minimum(samples, 0), np.maximum(samples, 0)
    left_power, right_power = np.vecdot(negative, negative), np.vecdot(positive, positive)
    with np.errstate(divide="ignore", invalid="ignore"):
        left = np.sqrt(left_power / (samples < 0).sum(axis=-1))
        right = np.sqrt(right_power / (samples > 0).sum(axis=-1))
        skew = left / right
        ratio = (positive.sum(axis=-1) - negative.sum(axis=-1)) ** 2 / (samples.shape[-1] * (left_power + right_power))
        shape = _SHAPES[np.searchsorted(_RATIO_EDGES, ratio * (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2)]
    to_scale = np.sqrt(gamma(1 / shape) / gamma(3 / shape))
    return shape, left * to_scale, right * to_scale
