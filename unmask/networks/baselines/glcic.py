"""After Iizuka et al. 2017: fully convolutional, with dilations that see across the hole."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from unmask.networks.baselines.base import Baseline, doubling, layer, to_picture


class Glcic(Baseline):
    stride = 4

    def __init__(self, size: int = 256, width: int = 64, trained_against: Sequence[str] = ()) -> None:
        super().__init__(size, width, trained_against=trained_against)
        self.layers = nn.Sequential(
            layer(4, width, 5),
            layer(width, 2 * width, stride=2),
            layer(2 * width, 2 * width),
            layer(2 * width, 4 * width, stride=2),
            *(layer(4 * width, 4 * width, dilation=dilation) for dilation in (1, 1, 2, 4, 8, 16, 1, 1)),
            doubling(4 * width, 2 * width),
            layer(2 * width, 2 * width),
            doubling(2 * width, width),
            layer(width, width // 2),
            to_picture(width // 2),
        )

    def paint(self, known: Tensor, holes: Tensor) -> dict[str, Tensor]:
        return {"output": self.layers(torch.cat([known, holes], 1))}
