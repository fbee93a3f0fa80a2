"""Changes made to a whole batch on its device, so that a few thousand faces are never seen the same way twice."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class BatchRng:
    """Random numbers for some `rows` of a step's `total` examples, the same however the step is split."""

    generator: torch.Generator
    total: int
    rows: slice

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.total, *shape, generator=self.generator, device=self.generator.device)[self.rows]

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(self.total, *shape, generator=self.generator, device=self.generator.device)[self.rows]

    def field(self, channels: int, cells: int, size: int) -> Tensor:
        """(N, size, size, channels) of smooth noise."""
        rough = F.interpolate(self.normal(channels, cells, cells), 32, mode="bicubic", align_corners=True)
        return F.interpolate(rough, size, mode="bilinear", align_corners=True).permute(0, 2, 3, 1)


def relight(pixels: Tensor, rng: BatchRng, amount: float) -> Tensor:
    """(N, S, S, 3) levels from 0 to 255 under another gamma, saturation and white balance, and uneven light."""
    levels = (pixels / 255).clamp(min=0) ** (0.2 * amount * rng.normal(1, 1, 1)).exp()
    levels = levels.mean(3, keepdim=True).lerp(levels, (0.2 * amount * rng.normal(1, 1, 1)).exp())
    gain = 0.1 * rng.normal(1, 1, 1) + 0.04 * rng.normal(1, 1, 3) + 0.12 * rng.field(1, 3, pixels.shape[1]) - 0.04
    return (levels * (255 * (amount * gain).exp())).clamp(0, 255)


def warp_grid(size: int, rng: BatchRng, amount: float) -> Tensor:
    """For `warp`: a stretch, a shear, a shift and a smooth bend, which together make another face of a face."""
    linear = 0.035 * amount * rng.normal(2, 3)
    matrices = torch.eye(2, 3, device=linear.device) + linear
    grid = F.affine_grid(matrices, [len(matrices), 1, size, size], align_corners=False)
    return grid + amount * (0.022 * rng.field(2, 5, size) + 0.008 * rng.field(2, 9, size))


def warp(layers: Tensor, grid: Tensor) -> Tensor:
    """(N, C, S, S) pictures or bool masks, resampled."""
    if layers.dtype == torch.bool:
        return F.grid_sample(layers.float(), grid, "bilinear", "border", align_corners=False) > 0.5
    return F.grid_sample(layers.float(), grid, "bicubic", "border", align_corners=False)


def warp_labels(labels: Tensor, grid: Tensor) -> Tensor:
    """(N, S / 2, S / 2) whole numbers, moved as `warp` moves their pictures."""
    grid = (grid[:, ::2, ::2] + grid[:, 1::2, 1::2]) / 2
    return F.grid_sample(labels[:, None].float(), grid, "nearest", "border", align_corners=False)[:, 0].to(labels.dtype)
