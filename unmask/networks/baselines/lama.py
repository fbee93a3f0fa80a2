"""After Suvorov et al. 2022: residual blocks of fast Fourier convolutions (Chi et al. 2020)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from unmask.networks.baselines.base import RELU, Baseline, Shortcut, doubling, layer, reflecting, to_picture
from unmask.networks.blocks import conv


class FourierUnit(nn.Module):
    """A 1x1 layer on the real and imaginary parts of the spectrum, so that each output sees the whole picture."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix: nn.Module = layer(2 * width, 2 * width, 1)

    def forward(self, x: Tensor) -> Tensor:
        spectrum = torch.fft.rfft2(x.float(), norm="ortho")  # which has no bfloat16
        real, imaginary = self.mix(torch.cat([spectrum.real, spectrum.imag], 1)).float().chunk(2, 1)
        return torch.fft.irfft2(torch.complex(real, imaginary), x.shape[2:], norm="ortho").to(x.dtype)


class FourierConv(nn.Module):
    """The first quarter of the channels are local. The rest are global, and reach each other by their spectrum."""

    def __init__(self, width: int) -> None:
        super().__init__()
        local, wide = self.widths = width // 4, width - width // 4
        self.to_local, self.local_to_global = reflecting(conv(width, local)), reflecting(conv(local, wide))
        self.spectral = nn.Sequential(
            layer(wide, wide // 2, 1), Shortcut(FourierUnit(wide // 2)), conv(wide // 2, wide, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        local, wide = x.split(self.widths, 1)
        return torch.cat([self.to_local(x), self.local_to_global(local) + self.spectral(wide)], 1)


class Lama(Baseline):
    stride = 8

    def __init__(self, size: int = 256, width: int = 64, blocks: int = 9, trained_against: Sequence[str] = ()) -> None:
        """Big LaMa has 18 `blocks`."""
        super().__init__(size, width, blocks=blocks, trained_against=trained_against)
        widths = [width * factor for factor in (1, 2, 4, 8)]

        def half_block() -> nn.Sequential:
            return nn.Sequential(FourierConv(widths[-1]), nn.BatchNorm2d(widths[-1]), RELU())

        self.layers = nn.Sequential(
            layer(4, width, 7, reflect=True),
            *(layer(a, b, stride=2, reflect=True) for a, b in pairwise(widths)),
            *(Shortcut(half_block(), half_block()) for _ in range(blocks)),
            *(doubling(a, b, 3) for a, b in pairwise(widths[::-1])),
            to_picture(width, 7),
        )

    def paint(self, known: Tensor, holes: Tensor) -> dict[str, Tensor]:
        return {"output": self.layers(torch.cat([known, holes], 1))}
