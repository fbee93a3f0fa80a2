"""The baselines' discriminators, on pixels.

All are spectrally normalised. Some papers have batch norm, which would mix the real and the fake half of a batch.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from unmask.networks.baselines.base import LEAKY
from unmask.networks.blocks import conv


class Judgement(NamedTuple):
    logits: Tensor
    hidden: list[Tensor]  # for feature matching


def _layers(widths: Sequence[int], kernel: int, halvings: int) -> nn.Sequential:
    convolutions = (conv(a, b, kernel, 2 if n < halvings else 1) for n, (a, b) in enumerate(pairwise(widths)))
    return nn.Sequential(*(nn.Sequential(spectral_norm(x), LEAKY()) for x in convolutions))


class PatchDiscriminator(nn.Module):
    """PatchGAN (Isola et al. 2017), on its arguments' joined channels."""

    def __init__(
        self,
        inputs: int = 3,
        width: int = 64,
        factors: Sequence[int] = (1, 2, 4, 8),
        halvings: int = 3,
        kernel: int = 4,
        head: bool = True,
    ) -> None:
        """Each layer is `width` times a factor wide. Without a `head`, every channel of the last is a logit."""
        super().__init__()
        self.layers = _layers([inputs, *(width * factor for factor in factors)], kernel, halvings)
        self.head = spectral_norm(conv(width * factors[-1], 1, kernel)) if head else nn.Identity()

    def forward(self, *pictures: Tensor) -> Judgement:
        hidden = [torch.cat(pictures, 1)]
        for level in self.layers:
            hidden.append(level(hidden[-1]))
        return Judgement(self.head(hidden[-1]).float(), hidden[1:])


class ContextDiscriminator(nn.Module):
    """One logit for each example, from a tower on each of its views (Iizuka et al. 2017)."""

    def __init__(self, size: int, views: Sequence[float] = (1,), width: int = 64, kernel: int = 4) -> None:
        """The `views`' sides are fractions of `size`."""
        super().__init__()
        self.towers = nn.ModuleList()
        for fraction in views:
            halvings = round(fraction * size).bit_length() - 3  # to between 4 and 7 px
            widths = [3, *(width * min(8, 2**level) for level in range(halvings))]
            summary = spectral_norm(nn.Linear(16 * widths[-1], 16 * width))
            pooling = nn.AdaptiveAvgPool2d(4), nn.Flatten()
            self.towers.append(nn.Sequential(_layers(widths, kernel, halvings), *pooling, summary, LEAKY()))
        self.head = spectral_norm(nn.Linear(16 * width * len(views), 1))

    def forward(self, *views: Tensor) -> Tensor:
        return self.head(torch.cat([tower(x) for tower, x in zip(self.towers, views, strict=True)], 1)).float()
