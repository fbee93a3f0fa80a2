"""Mirrored, turned, zoomed and blurred views of a batch, made on its device so that echoed examples differ."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from unmask.training.data.batch_augment import BatchRng


@dataclass(frozen=True)
class Views:
    """A similarity for each example, about the centre of a square picture."""

    size: int
    mirrored: Tensor  # (N,) bool
    quarters: Tensor  # (N,) quarter turns, clockwise on screen, after the mirroring
    zoom: Tensor  # (N,)
    shift: Tensor  # (N, 2) whole pixels, so that a view without zoom is as sharp as its picture

    @classmethod
    def draw(cls, size: int, rng: BatchRng, turned: float, zoom: Tensor | float, shift: float) -> Views:
        """A fraction are `turned`. Half are zoomed, by the deviation `zoom`; `shift` is a fraction of the side."""
        quarters = (1 + 3 * rng.uniform()).long().clamp(max=3) * (rng.uniform() < turned)
        zooms = (zoom * rng.normal().clamp(-2, 2) * (rng.uniform() < 0.5)).exp()
        return cls(size, rng.uniform() < 0.5, quarters, zooms, (shift * size * rng.normal(2)).round())

    @property
    def linear(self) -> Tensor:
        """(N, 2, 2)."""
        angle, sign = self.quarters * (torch.pi / 2), 1 - 2 * self.mirrored.float()
        cos, sin = angle.cos().round(), angle.sin().round()
        return torch.stack([sign * cos, -sin, sign * sin, cos], 1).view(-1, 2, 2) * self.zoom[:, None, None]

    def pictures(self, layers: Tensor, padding: str = "zeros") -> Tensor:
        """(N, C, S, S) floats."""
        inverse = self.linear.mT / self.zoom[:, None, None] ** 2
        offset = -(inverse * self.shift[:, None]).sum(2, keepdim=True) * (2 / self.size)
        grid = F.affine_grid(torch.cat([inverse, offset], 2), list(layers.shape), align_corners=False)
        return F.grid_sample(layers, grid, "bilinear", padding, align_corners=False)

    def points(self, points: Tensor) -> Tensor:
        """(N, ..., 2), counted from the picture's corner."""
        centred = (points - self.size / 2).flatten(1, -2)
        moved = (centred[:, :, None] * self.linear[:, None]).sum(3) + self.shift[:, None]
        return moved.view_as(points) + self.size / 2


def soften(pixels: Tensor, rng: BatchRng, amount: Tensor | float) -> Tensor:
    """(N, S, S, 3) levels, of which some are blurred and some grainy."""
    blur, grain = (amount * rng.uniform() * (rng.uniform() < 0.25) for _ in range(2))
    blurred = F.avg_pool2d(pixels.permute(0, 3, 1, 2), 3, 1, 1, count_include_pad=False).permute(0, 2, 3, 1)
    noise = 7 * grain[:, None, None, None] * rng.normal(*pixels.shape[1:3], 1)
    return (pixels.lerp(blurred, blur[:, None, None, None]) + noise).clamp(0, 255)
