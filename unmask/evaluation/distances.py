"""Distances between two sets of features, (N, D) and (M, D), in float64."""

import numpy as np
import torch
from torchmetrics.image.kid import poly_kernel

from unmask.evaluation.catalog import Score

_TOO_FEW = "needs at least 2 pictures on each side"
_KERNEL_ROWS = 512


def frechet_distance(a: np.ndarray, b: np.ndarray) -> Score:
    """Between the Gaussians fitted to each set.

    With covariances A'A and B'B, the trace of the root of their product is that of the symmetric (AB')(AB')'.
    For N below D that matrix is N x N, where torchmetrics decomposes an unsymmetric D x D one.
    """
    if min(len(a), len(b)) < 2:
        return _TOO_FEW
    root_a, root_b = sorted((_covariance_root(a), _covariance_root(b)), key=len)
    cross = root_a @ root_b.T
    shared = np.sqrt(np.linalg.eigvalsh(cross @ cross.T).clip(min=0)).sum()
    shift = a.mean(axis=0, dtype=np.float64) - b.mean(axis=0, dtype=np.float64)
    return max(0.0, float(shift @ shift + np.square(root_a).sum() + np.square(root_b).sum() - 2 * shared))


def kernel_distance(a: np.ndarray, b: np.ndarray) -> Score:
    """KID's unbiased squared MMD over all samples, which is what averaging over random subsets estimates."""
    if min(len(a), len(b)) < 2:
        return _TOO_FEW
    x, y = torch.from_numpy(a).double(), torch.from_numpy(b).double()
    return _mean_kernel(x) + _mean_kernel(y) - 2 * _mean_kernel(x, y)


def _covariance_root(features: np.ndarray) -> np.ndarray:
    """A matrix of at most D rows whose Gram matrix is the sample covariance."""
    centred = features - features.mean(axis=0, dtype=np.float64)
    centred /= np.sqrt(len(features) - 1)
    return np.asarray(np.linalg.qr(centred, mode="r")) if len(centred) > centred.shape[1] else centred


def _mean_kernel(x: torch.Tensor, y: torch.Tensor | None = None) -> float:
    """Between x and y, or between distinct rows of x."""
    total = 0.0
    for start in range(0, len(x), _KERNEL_ROWS):
        block = poly_kernel(x[start : start + _KERNEL_ROWS], x if y is None else y)
        total += (block.sum() - (block.diagonal(start).sum() if y is None else 0)).item()
    return total / (len(x) * (len(x) - 1 if y is None else len(y)))
