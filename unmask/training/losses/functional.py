"""Plain functions that losses are made of."""

import torch
from torch import Tensor
from torch.nn import functional as F

from unmask.networks.windows import Windows


def mean_within(values: Tensor, weights: Tensor) -> Tensor:
    """Each example's mean of (N, C, H, W) values under (N, 1, H, W) weights."""
    return (values * weights).sum((1, 2, 3)) / (values.shape[1] * weights.sum((1, 2, 3))).clamp(min=1)


def root_mean_square(errors: Tensor, weights: Tensor) -> Tensor:
    return (mean_within(errors**2, weights) + 1e-6).sqrt().mean()


def centroids(masks: Tensor) -> Tensor:
    """(N, 1, S, S) masks to (N, 2): x and y, in pixels."""
    profiles = torch.stack([masks[:, 0].float().sum(axis) for axis in (1, 2)], 1)
    return (profiles * torch.arange(masks.shape[-1], device=masks.device)).sum(2) / profiles.sum(2).clamp(min=1)


def windows(images: Tensor, centres: Tensor, fraction: float) -> Tensor:
    """A square from each image. Its side and the (N, 2) centres are fractions of the images' side."""
    size = images.shape[-1]
    return Windows.around(centres * size, round(fraction * size), round(fraction * size), size).cut(images)


def ssim(first: Tensor, second: Tensor, window: int = 8) -> Tensor:
    """SSIM of [-1, 1] images over square tiles, which costs a tenth of sliding Gaussian windows."""
    first, second = first.float() + 1, second.float() + 1
    mean1, mean2, squares, product = (
        F.avg_pool2d(x, window) for x in (first, second, first * first + second * second, first * second)
    )
    joint, apart = 2 * mean1 * mean2, mean1**2 + mean2**2
    c1, c2 = 0.02**2, 0.06**2
    return ((joint + c1) * (2 * product - joint + c2) / ((apart + c1) * (squares - apart + c2))).mean()


def edge_strength(images: Tensor, loss_mask: Tensor) -> Tensor:
    """(N,): the fourth-power mean of the gradient's length in the mask; blur lowers it, and noise hardly counts."""
    grey, inner = F.avg_pool2d(images.float().mean(1, keepdim=True), 2, 1), -F.max_pool2d(-loss_mask, 3, 1)
    squares = grey.diff(dim=2)[..., 1:] ** 2 + grey.diff(dim=3)[..., 1:, :] ** 2
    return (mean_within(squares**2, inner) + 1e-12) ** 0.25
