"""Building blocks. None has a normalisation layer over the batch, so a face never affects its neighbours."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1, gain: float = 1) -> nn.Conv2d:
    """A size-keeping convolution (size / stride) whose output starts at `gain` times its input's spread."""
    layer = nn.Conv2d(inputs, outputs, kernel, stride, dilation * ((kernel - stride + 1) // 2), dilation)
    nn.init.normal_(layer.weight, std=gain / (inputs * kernel**2) ** 0.5)
    assert layer.bias is not None
    nn.init.zeros_(layer.bias)
    return layer


def upsample(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv(inputs, 4 * outputs, 1, gain=0.5), nn.PixelShuffle(2))


def enlarge(x: Tensor) -> Tensor:
    """Bilinear doubling. For the compiler it is written in slices, whose backward pass needs no slow scatter."""
    if not torch.compiler.is_compiling():
        return F.interpolate(x, scale_factor=2, mode="bilinear")
    x = x.permute(0, 2, 3, 1)
    for axis in (1, 2):
        size = x.shape[axis]
        padded = torch.cat([x.narrow(axis, 0, 1), x, x.narrow(axis, size - 1, 1)], axis)
        halves = [0.75 * x + 0.25 * padded.narrow(axis, start, size) for start in (0, 2)]
        x = torch.stack(halves, axis + 1).flatten(axis, axis + 1)
    return x.permute(0, 3, 1, 2)


def max_halve(x: Tensor) -> Tensor:
    """`max_pool2d(x, 2)`, written for the compiler as `enlarge` is."""
    rows, columns = x.shape[2] // 2, x.shape[3] // 2
    if not torch.compiler.is_compiling():
        return F.max_pool2d(x, 2)
    cells = x[..., : 2 * rows, : 2 * columns].permute(0, 2, 3, 1).reshape(len(x), rows, 2, columns, 2, -1)
    return cells.amax((2, 4)).permute(0, 3, 1, 2)


def leaky_relu_(x: Tensor) -> Tensor:
    """In place, so that the backward pass reads the output; a compiled CPU kernel is slow to store a mask."""
    return F.leaky_relu(x, 0.2, inplace=True)


def unit_rms(x: Tensor) -> Tensor:
    """Each position's channels scaled to a root mean square of 1."""
    return x * (x.square().mean(1, keepdim=True) + 1e-4).rsqrt()


class Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1, normalised: bool = False) -> None:
        """On small grids a block must be `normalised`, or training soon switches all of its ReLUs off for good."""
        super().__init__()
        self.norm = nn.GroupNorm(math.gcd(8, width), width) if normalised else nn.Identity()
        self.first, self.second = conv(width, width, dilation=dilation), conv(width, width, gain=0.1)

    def forward(self, x: Tensor, scale: Tensor | None = None, shift: Tensor | float = 0) -> Tensor:
        """`scale` and `shift`, (N, width, 1, 1), modulate the hidden channels."""
        hidden = self.norm(self.first(x))
        hidden = hidden if scale is None else hidden * (1 + scale) + shift
        return x + self.second(F.relu(hidden, inplace=True))


class Gate(nn.Module):
    """Squeeze-excitation (Hu 2018); with `spatial`, also a gate over positions, as in CBAM (Woo 2018)."""

    def __init__(self, width: int, spatial: bool) -> None:
        super().__init__()
        self.channels = nn.Sequential(conv(width, width // 4, 1), nn.ReLU(), conv(width // 4, width, 1, gain=0.1))
        self.positions = conv(width, 1, 3, gain=0.1) if spatial else None

    def forward(self, x: Tensor) -> Tensor:
        x = x * (2 * self.channels(x.mean((2, 3), keepdim=True)).sigmoid())
        return x if self.positions is None else x * (2 * self.positions(x).sigmoid())


class SelfAttention(nn.Module):
    HEAD_WIDTH = 32

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = max(1, width // self.HEAD_WIDTH)
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        batch, width, rows, columns = x.shape
        tokens = F.layer_norm(x.permute(0, 2, 3, 1).reshape(batch, -1, width), (width,))
        query, key, value = self.project(tokens).view(batch, rows * columns, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        # Written out, since on so few tokens the fused kernel's backward pass is far slower on CPUs.
        attended = ((query @ key.mT * query.shape[-1] ** -0.5).softmax(-1) @ value).transpose(1, 2)
        return x + self.merge(attended.reshape(batch, rows, columns, width)).permute(0, 3, 1, 2)


def attention(kind: str, width: int) -> nn.Module:
    """`self`, `se`, `cbam` or `none`."""
    if kind not in ("self", "se", "cbam", "none"):
        raise ValueError(f"attention must be self, se, cbam or none, not {kind}")
    return SelfAttention(width) if kind == "self" else nn.Identity() if kind == "none" else Gate(width, kind == "cbam")


def fuse(known: Tensor, fill: Tensor, holes: Tensor) -> Tensor:
    """Hole-only fusion: the fill inside the hole, the input everywhere else."""
    return torch.where(holes > 0.5, fill.to(known.dtype), known)
