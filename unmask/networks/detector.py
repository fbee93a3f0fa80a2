"""A single-stage face detector: every 8 px cell proposes a face, with its box, five landmarks and class."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.io.stored import StoredNetwork
from unmask.networks.trunk import ResNetTrunk, conv_norm

STRIDE = 8
SIDE_MULTIPLE = 16


class Proposals(NamedTuple):
    """Per cell, in the input's pixels; the leading shape is (N, cells) or whatever was selected from it."""

    logit: Tensor
    classes: Tensor  # (..., 3) logits over LABELS
    boxes: Tensor  # (..., 4)
    points: Tensor  # (..., 5, 2)


class DetectorNetwork(StoredNetwork):
    shipped = "detector"

    def __init__(self, width: int = 64, blocks: Sequence[int] = (1, 2, 1), neck: int | None = None) -> None:
        """The neck's width is by default one and a half times the trunk's."""
        super().__init__(width=width, blocks=blocks, neck=neck)
        neck = neck or 3 * width // 2
        self.trunk = ResNetTrunk(width, blocks)
        self.from_middle, self.from_deep = conv_norm(2 * width, neck, 1), conv_norm(4 * width, neck, 1)
        self.context = nn.Sequential(
            nn.AvgPool2d(2, ceil_mode=True), conv_norm(neck, neck), conv_norm(neck, neck, dilation=2)
        )
        self.deep, self.middle = conv_norm(neck, neck), conv_norm(neck, neck)
        self.head = nn.Conv2d(neck, 18, 3, padding=1)
        assert self.head.bias is not None
        nn.init.normal_(self.head.weight, std=0.005)
        self.head.bias.data.zero_()[0] = -4.5  # nearly every cell is background

    def forward(self, images: Tensor) -> Tensor:
        """(N, 3, H, W), sides multiples of 16, to raw outputs (N, H / 8, W / 8, 18) for `decode`."""
        _, middle, deep = self.trunk(images)
        deep = self.from_deep(deep)
        context = F.interpolate(self.context(deep), scale_factor=2)
        deep = self.deep(deep + context[..., : deep.shape[2], : deep.shape[3]])
        middle = self.middle(self.from_middle(middle) + F.interpolate(deep, scale_factor=2))
        return self.head(middle).permute(0, 2, 3, 1).float()


def decode(raw: Tensor, cells: Tensor) -> Proposals:
    """Raw outputs (..., 18) at cells (..., 2), given as column and row."""
    sides = 32 * raw[..., 6:8].clamp(-3, 3).exp()
    size = sides.mean(-1, keepdim=True).detach()
    centre = (cells + 0.5) * STRIDE + raw[..., 4:6] * (size / 4 + 4)
    points = centre.detach()[..., None, :] + raw[..., 8:].unflatten(-1, (5, 2)) * size[..., None] / 2
    return Proposals(raw[..., 0], raw[..., 1:4], torch.cat([centre - sides / 2, centre + sides / 2], -1), points)
