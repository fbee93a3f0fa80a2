"""After Yu et al. 2019 (DeepFill v2): two stages of gated convolutions, the second with contextual attention."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.networks.baselines.base import Baseline, to_picture
from unmask.networks.blocks import conv, fuse


class GatedConv(nn.Module):
    """Half of a convolution's channels are features, and half are their soft masks."""

    def __init__(self, inputs: int, outputs: int, *shape: int, activation: Callable[[Tensor], Tensor] = F.elu) -> None:
        """`shape` is the kernel, stride and dilation."""
        super().__init__()
        self.conv, self.activation = conv(inputs, 2 * outputs, *shape), activation
        self.conv.weight.data[:outputs] *= 2  # since the gates start half shut

    def forward(self, x: Tensor) -> Tensor:
        features, gates = self.conv(x).chunk(2, 1)
        return self.activation(features) * gates.sigmoid()


def contextual_attention(features: Tensor, holes: Tensor, sharpness: float = 10) -> Tensor:
    """Rebuild (N, C, H, W) features from their patches outside the holes, by likeness (Yu et al. 2018).

    Patches are matched at half size, and pasted at full size.
    """
    count, _, height, width = features.shape
    small = features[..., ::2, ::2]
    patches = F.unfold(small, 3, padding=1)
    scores = (F.normalize(patches, dim=1, eps=1e-4).mT @ patches).view(count, *small.shape[2:], *small.shape[2:])
    # A match lends its score to the neighbours of both patches, down and then across, which keeps copies coherent.
    for shift in ((0, 0, 1, -1) * 2, (1, -1, 0, 0) * 2):
        scores = scores + F.pad(scores, shift) + F.pad(scores, [-x for x in shift])
    is_known = F.max_pool2d(F.adaptive_max_pool2d(holes, small.shape[2:]), 3, 1, 1).view(count, -1, 1) < 0.5
    scores = (sharpness * scores.float()).reshape(count, is_known.shape[1], -1).where(is_known, -1e9)
    copies = F.unfold(features, 4, padding=1, stride=2) @ (scores.softmax(1) * is_known).to(features.dtype)
    return F.fold(copies, (height, width), 4, padding=1, stride=2) / 4


def _encoder(inputs: int, widths: Sequence[int], dilations: Sequence[int] = ()) -> nn.Sequential:
    a, b, c, d, deep = widths
    layers = [
        GatedConv(inputs, a, 5),
        GatedConv(a, b, 3, 2),
        GatedConv(b, c),
        GatedConv(c, d, 3, 2),
        GatedConv(d, deep),
    ]
    return nn.Sequential(*layers, *(GatedConv(deep, deep, 3, 1, dilation) for dilation in dilations))


def _decoder(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(
        GatedConv(inputs, 4 * width),
        GatedConv(4 * width, 4 * width),
        nn.Upsample(scale_factor=2),
        GatedConv(4 * width, 2 * width),
        GatedConv(2 * width, 2 * width),
        nn.Upsample(scale_factor=2),
        GatedConv(2 * width, width),
        GatedConv(width, width // 2),
        to_picture(width // 2),
    )


class DeepFill(Baseline):
    stride = 8

    def __init__(self, size: int = 256, width: int = 24, trained_against: Sequence[str] = ()) -> None:
        """`width` is counted after gating."""
        super().__init__(size, width, trained_against=trained_against)
        middle, deep, dilations = 2 * width, 4 * width, (1, 2, 4, 8, 16)
        self.coarse = _encoder(5, (width, middle, middle, deep, deep), dilations) + _decoder(deep, width)
        self.dilated = _encoder(3, (width, width, middle, middle, deep), dilations)
        self.matched = _encoder(3, (width, width, middle, deep, deep)).append(GatedConv(deep, deep, activation=F.relu))
        self.attended = nn.Sequential(GatedConv(deep, deep), GatedConv(deep, deep))
        self.decoder = _decoder(2 * deep, width)

    def paint(self, known: Tensor, holes: Tensor) -> dict[str, Tensor]:
        coarse = self.coarse(torch.cat([known, torch.ones_like(holes), holes], 1))  # the ones tell it from padding
        draft = fuse(known, coarse, holes)
        attended = self.attended(contextual_attention(self.matched(draft), holes))
        return {"coarse": coarse, "output": self.decoder(torch.cat([self.dilated(draft), attended], 1))}
