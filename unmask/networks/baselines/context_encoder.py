"""After Pathak et al. 2016: the DCGAN encoder and decoder of its code, round the paper's channel-wise bottleneck."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from unmask.networks.baselines.base import LEAKY, Baseline, doubling, layer


class ChannelwiseLinear(nn.Module):
    """Joins every place to every other, within each channel."""

    def __init__(self, channels: int, places: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(channels, places, places) / places**0.5)

    def forward(self, x: Tensor) -> Tensor:
        return torch.einsum("ncp,cqp->ncq", x.flatten(2), self.weight).reshape(x.shape)


class ContextEncoder(Baseline):
    stride = 32

    def __init__(self, size: int = 128, width: int = 64, trained_against: Sequence[str] = ()) -> None:
        super().__init__(size, width, trained_against=trained_against)
        widths = [width * factor for factor in (1, 1, 2, 4, 8)]
        self.layers = nn.Sequential(
            layer(3, width, 4, 2, norm=nn.Identity, activation=LEAKY),
            *(layer(a, b, 4, 2, activation=LEAKY) for a, b in pairwise(widths)),
            ChannelwiseLinear(widths[-1], (size // self.stride) ** 2),
            layer(widths[-1], widths[-1], 1),
            *(doubling(a, b) for a, b in pairwise(widths[::-1])),
            nn.ConvTranspose2d(width, 3, 4, 2, 1),
            nn.Tanh(),
        )

    def paint(self, known: Tensor, holes: Tensor) -> dict[str, Tensor]:
        return {"output": self.layers(known)}
