"""A network and a loss of your own. docs/own-network.md has the commands."""

import torch
from torch import nn


class Network(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.down = nn.Conv2d(4, width, 8, stride=8)
        self.blocks = nn.ModuleList(nn.Conv2d(width, width, 3, padding=d, dilation=d) for d in (1, 2, 4, 8, 2, 1))
        self.up = nn.Sequential(nn.Conv2d(width, 3 * 64, 3, padding=1), nn.PixelShuffle(8), nn.Tanh())

    def forward(self, images: torch.Tensor, holes: torch.Tensor) -> torch.Tensor:
        """(N, 3, S, S) faces in [-1, 1], 0 where the (N, 1, S, S) holes are 1. Only the hole of the result is used."""
        x = self.down(torch.cat([images, holes], 1))
        for block in self.blocks:
            x = x + block(x.relu())
        return self.up(x)


class SpectrumLoss(nn.Module):
    def forward(self, fill) -> torch.Tensor:
        """One number, from `fill.result` and `fill.truth`, which differ only where `fill.loss_mask` is 1."""
        return torch.fft.rfft2(fill.result - fill.truth, norm="ortho").abs().mean()
