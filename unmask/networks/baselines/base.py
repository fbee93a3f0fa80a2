"""What the baselines share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from unmask.errors import UnmaskError
from unmask.io.stored import StoredNetwork
from unmask.networks.blocks import conv, fuse

type Norm = Callable[[int], nn.Module]  # nn.Identity is none
type Activation = Callable[[], nn.Module]

RELU, LEAKY = partial(nn.ReLU, inplace=True), partial(nn.LeakyReLU, 0.2, inplace=True)


class Baseline(StoredNetwork):
    """Images are (N, 3, size, size) in [-1, 1], and holes (N, 1, size, size)."""

    stride: int  # of its coarsest grid

    def __init__(self, size: int, width: int, **config: Any) -> None:
        if not (isinstance(size, int) and size >= 64 and size % self.stride == 0):
            raise UnmaskError(f"task.model.size must be a multiple of {self.stride}, from 64 up, not {size}")
        if not (isinstance(width, int) and width > 0 and width % 2 == 0):
            raise UnmaskError(f"task.model.width must be an even number above 0, not {width}")
        super().__init__(size=size, width=width, **config)
        self.size = size

    def paint(self, known: Tensor, holes: Tensor) -> dict[str, Tensor]:
        """From images that are 0 in their holes to a whole picture, `output`, and any earlier stage's."""
        raise NotImplementedError

    def fill(self, images: Tensor, holes: Tensor) -> Tensor:
        known = torch.where(holes > 0.5, 0, images)
        return fuse(known, self.paint(known, holes)["output"], holes)

    forward = fill

    def start_from(self, source: str | Path | None) -> Self:
        if source is None:
            raise UnmaskError("no weights are shipped for the baselines; init= takes the folder of a run")
        return super().start_from(source)


def layer(
    inputs: int,
    outputs: int,
    kernel: int = 3,
    stride: int = 1,
    dilation: int = 1,
    norm: Norm = nn.BatchNorm2d,
    activation: Activation = RELU,
    reflect: bool = False,
) -> nn.Sequential:
    convolution = conv(inputs, outputs, kernel, stride, dilation, gain=1.4)
    return nn.Sequential(reflecting(convolution) if reflect else convolution, norm(outputs), activation())


def doubling(inputs: int, outputs: int, kernel: int = 4, norm: Norm = nn.BatchNorm2d) -> nn.Sequential:
    return nn.Sequential(nn.ConvTranspose2d(inputs, outputs, kernel, 2, 1, kernel % 2), norm(outputs), RELU())


def to_picture(inputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(reflecting(conv(inputs, 3, kernel, gain=0.1)), nn.Tanh())


def reflecting(convolution: nn.Conv2d) -> nn.Conv2d:
    convolution.padding_mode = "reflect"
    return convolution


class Shortcut(nn.Sequential):
    """Adds its layers' output to their input."""

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)
