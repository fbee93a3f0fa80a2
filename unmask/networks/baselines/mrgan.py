"""After Khan et al. 2019: an inpainter, then a refiner. It has no public code, so both are pix2pix's U-Net."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from unmask.networks.baselines.base import LEAKY, Baseline, doubling, layer, to_picture
from unmask.networks.blocks import fuse


class _UNet(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width * factor for factor in (1, 2, 4, 8, 8, 8)]
        self.encoder = nn.ModuleList([layer(4, width, 4, 2, norm=nn.Identity, activation=LEAKY)])
        self.encoder.extend(layer(a, b, 4, 2, activation=LEAKY) for a, b in pairwise(widths))
        self.decoder = nn.ModuleList([doubling(widths[-1], widths[-2])])
        self.decoder.extend(doubling(2 * a, b) for a, b in pairwise([*widths[-2::-1], width // 2]))
        self.head = to_picture(width // 2 + 4)

    def forward(self, images: Tensor, holes: Tensor) -> Tensor:
        skips = [torch.cat([images, holes], 1)]
        for level in self.encoder:
            skips.append(level(skips[-1]))
        x = skips.pop()
        for level in self.decoder:
            x = torch.cat([level(x), skips.pop()], 1)
        return self.head(x)


class MrGan(Baseline):
    stride = 64

    def __init__(self, size: int = 256, width: int = 64, trained_against: Sequence[str] = ()) -> None:
        super().__init__(size, width, trained_against=trained_against)
        self.inpainter, self.refiner = _UNet(width), _UNet(width)

    def paint(self, known: Tensor, holes: Tensor) -> dict[str, Tensor]:
        coarse = self.inpainter(known, holes)
        return {"coarse": coarse, "output": self.refiner(fuse(known, coarse, holes), holes)}
