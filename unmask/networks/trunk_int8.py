"""A trained `ResNetTrunk` in 8-bit integers, which CPUs with VNNI run twice as fast as bfloat16.

The activations' ranges are read from the batch norms, so any trained trunk converts without sample pictures, and a
photo's result does not depend on its batch.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval

from unmask.networks.trunk import GAIN, OFFSET, BasicBlock, ResNetTrunk

SPREADS = 7  # standard deviations that a range covers; activations have long tails
GREY = round(127.5 * (1 - OFFSET / GAIN))  # the pixel value that the trunk takes for 0


def has_fast_int8(device: torch.device) -> bool:
    """Without VNNI, oneDNN's products of 8-bit numbers can saturate."""
    return device.type == "cpu" and torch.cpu._is_vnni_supported() and hasattr(torch.ops.onednn, "qconv_pointwise")


def suits_int8(trunk: ResNetTrunk) -> bool:
    """At other widths oneDNN falls back to kernels that are slower than bfloat16."""
    return trunk.conv1.out_channels % 32 == 0


def _step(norm: nn.BatchNorm2d) -> float:
    """What one of the 255 levels of this norm's rectified output is worth."""
    return float((norm.bias + SPREADS * norm.weight.abs()).max()) / 255


class _Conv:
    """A convolution and its batch norm, from levels of `step` to levels of `output_step`.

    If 0 is another level, `zero`, the caller pads with it; oneDNN's own handling of that is slow.
    """

    def __init__(self, conv: nn.Conv2d, norm: nn.BatchNorm2d, step: float, output_step: float, zero: int = 0) -> None:
        folded = fuse_conv_bn_eval(conv, norm)
        scales = folded.weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / 127
        levels = (folded.weight / scales.view(-1, 1, 1, 1)).round().to(torch.int8).contiguous()
        geometry = (conv.stride, (0, 0) if zero else conv.padding, conv.dilation, 1)
        assert folded.bias is not None
        bias = folded.bias - zero * step * scales * levels.sum((1, 2, 3))
        packed = torch.ops.onednn.qconv_prepack(levels, scales, step, 0, *geometry, None)
        self.weights = (step, 0, packed, scales, torch.zeros(len(scales), dtype=torch.long))
        self.output_step, self.rest = output_step, (bias, *geometry, output_step)

    def rectified(self, x: Tensor) -> Tensor:
        return torch.ops.onednn.qconv_pointwise(x, *self.weights, *self.rest, 0, None, "relu", [], "")

    def signed(self, x: Tensor) -> Tensor:
        """Levels that start at 128."""
        return torch.ops.onednn.qconv_pointwise(x, *self.weights, *self.rest, 128, None, "none", [], "")

    def onto(self, x: Tensor, skip: Tensor, step: float, zero: int) -> Tensor:
        """Add to `skip` and rectify, in place."""
        fused: tuple[object, ...] = (0, None, step, zero, "sum", 1.0, "relu", [], "")
        return torch.ops.onednn.qconv2d_pointwise.binary(x, *self.weights, skip, *self.rest, *fused)


class _Block:
    def __init__(self, block: BasicBlock, step: float) -> None:
        self.step, self.skip_step, self.downsample = step, step, None
        if len(block.downsample):
            conv, norm = block.downsample
            assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
            self.skip_step = 2 * _step(norm)
            self.downsample = _Conv(conv, norm, step, self.skip_step)
        self.first = _Conv(block.conv1, block.bn1, step, _step(block.bn1))
        self.second = _Conv(block.conv2, block.bn2, _step(block.bn1), max(_step(block.bn2), self.skip_step))

    def __call__(self, x: Tensor) -> Tensor:
        skip, zero = (self.downsample.signed(x), 128) if self.downsample else (x, 0)
        return self.second.onto(self.first.rectified(x), skip, self.skip_step, zero)


class Int8Trunk(nn.Module):
    def __init__(self, trunk: ResNetTrunk, dtype: torch.dtype) -> None:
        """The features come out in `dtype`."""
        super().__init__()
        self.dtype, step = dtype, _step(trunk.bn1)
        self.stem = _Conv(trunk.conv1, trunk.bn1, GAIN / 127.5, step, GREY)
        self.stages: list[list[_Block]] = []
        for layer in (trunk.layer1, trunk.layer2, trunk.layer3):
            self.stages.append([])
            for block in layer:
                assert isinstance(block, BasicBlock)
                self.stages[-1].append(_Block(block, step))
                step = self.stages[-1][-1].second.output_step

    def forward(self, images: Tensor, finest: int = 0) -> list[Tensor]:
        pixels = F.pad((127.5 * images).add_(128).to(torch.uint8), (3, 3, 3, 3), value=GREY)
        x, features = _max_pool(self.stem.rectified(pixels)), []
        for number, stage in enumerate(self.stages):
            for block in stage:
                x = block(x)
            if number >= finest:
                features.append(x.to(self.dtype).mul_(stage[-1].second.output_step))
        return features


def _max_pool(x: Tensor) -> Tensor:
    """`max_pool2d(x, 3, 2, 1)` for even sides, by slices: torch's kernel is several times slower on bytes."""
    for _ in range(2):
        pooled = torch.maximum(x[:, :, ::2], x[:, :, 1::2])
        torch.maximum(pooled[:, :, 1:], x[:, :, 1:-1:2], out=pooled[:, :, 1:])
        x = pooled.mT
    return x


def quantized(trunk: nn.Module, device: torch.device, dtype: torch.dtype) -> nn.Module:
    """The trunk in int8 where that is faster."""
    is_faster = isinstance(trunk, ResNetTrunk) and has_fast_int8(device) and suits_int8(trunk)
    return Int8Trunk(trunk, dtype) if is_faster else trunk  # type: ignore[arg-type]
