"""After Jam et al. 2021: an encoder of dilated 5x5 convolutions, and a decoder of bilinear steps.

Its reverse-mask operator, which takes only the hole from the decoder, is `Baseline.fill`.
"""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from unmask.networks.baselines.base import LEAKY, RELU, Baseline, to_picture
from unmask.networks.blocks import conv


class RmNet(Baseline):
    stride = 16

    def __init__(self, size: int = 256, width: int = 64, trained_against: Sequence[str] = ()) -> None:
        super().__init__(size, width, trained_against=trained_against)
        self.layers = nn.Sequential()
        for a, b in pairwise([3, width, width, 2 * width, 4 * width]):
            self.layers.extend([conv(a, b, 5, dilation=2), LEAKY(), nn.BatchNorm2d(b), nn.MaxPool2d(2)])
        self.layers.extend([conv(4 * width, 8 * width, 5, dilation=2), LEAKY(), nn.Dropout(0.5)])
        for a, b in pairwise([8 * width, 8 * width, 4 * width, 2 * width, width]):
            self.layers.extend([nn.Upsample(scale_factor=2, mode="bilinear"), conv(a, b), RELU(), nn.BatchNorm2d(b)])
        self.layers.append(to_picture(width))

    def paint(self, known: Tensor, holes: Tensor) -> dict[str, Tensor]:
        return {"output": self.layers(known)}
