"""After Liu et al. 2018: a U-Net of partial convolutions."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.errors import UnmaskError
from unmask.networks.baselines.base import LEAKY, RELU, Baseline
from unmask.networks.blocks import conv


class PartialConv(nn.Module):
    """Convolves the valid values alone, scaled up by how few they are. Padding is not valid."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, gain: float = 1.4) -> None:
        super().__init__()
        self.conv = conv(inputs, outputs, kernel, stride, gain=gain)
        self.window = nn.AvgPool2d(kernel, stride, kernel // 2)

    def forward(self, x: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        """`valid` is 0 or 1, for each place or each value. The new mask is 1 wherever the kernel met a valid value."""
        assert self.conv.bias is not None
        fraction, bias = self.window(valid.float().mean(1, keepdim=True)), self.conv.bias[:, None, None]
        sums = F.conv2d(x * valid, self.conv.weight, None, self.conv.stride, self.conv.padding)
        valid = (fraction > 0).to(sums.dtype)
        return (sums / fraction.clamp(min=1e-6) + bias).to(sums.dtype) * valid, valid


class _Level(nn.Module):
    def __init__(self, convolution: PartialConv, *after: nn.Module) -> None:
        super().__init__()
        self.convolution, self.after = convolution, nn.Sequential(*after)

    def forward(self, x: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        x, valid = self.convolution(x, valid)
        return self.after(x), valid.expand_as(x)


class PartialUNet(Baseline):
    stride = 64

    def __init__(self, size: int = 512, width: int = 64, trained_against: Sequence[str] = ()) -> None:
        """It halves the picture down to 2 px."""
        super().__init__(size, width, trained_against=trained_against)
        if size.bit_count() != 1:
            raise UnmaskError(f"task.model.size must be a power of 2, not {size}")
        widths = [3, *(width * min(8, 2**level) for level in range(size.bit_length() - 2))]
        self.encoder = nn.ModuleList([_Level(PartialConv(3, width, 7, 2), RELU())])
        self.decoder = nn.ModuleList([_Level(PartialConv(width + 3, 3, gain=0.1))])
        for level in range(2, len(widths)):
            a, b = widths[level - 1 : level + 1]
            self.encoder.append(_Level(PartialConv(a, b, 5 if level < 4 else 3, 2), nn.BatchNorm2d(b), RELU()))
            self.decoder.insert(0, _Level(PartialConv(b + a, a), nn.BatchNorm2d(a), LEAKY()))

    def paint(self, known: Tensor, holes: Tensor) -> dict[str, Tensor]:
        skips = [(known, (1 - holes).expand_as(known))]
        for level in self.encoder:
            skips.append(level(*skips[-1]))
        state = skips.pop()
        for level in self.decoder:
            pairs = zip(state, skips.pop(), strict=True)
            state = level(*(torch.cat([F.interpolate(x, scale_factor=2), skip], 1) for x, skip in pairs))
        return {"output": state[0]}
