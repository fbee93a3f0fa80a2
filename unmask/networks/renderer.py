"""The renderer draws a layout. It is convolutional throughout, so it runs on any window of the frame."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.networks.blocks import Residual, conv, enlarge, leaky_relu_
from unmask.networks.layouts import Part

STRIDE = 8  # of its coarsest level
NOISE_CHANNELS = 3  # one for each finer level


def part_colours(images: Tensor, weights: Tensor, parts: Tensor) -> Tensor:
    """Each part flooded with its own nearby colours: a picture with the layout's edges, where a coarse fill has fog.

    This is normalised convolution (Knutsson and Westin 1993) of (N, 3, S, S) images under (N, 1, S, S) weights, within
    each of the one-hot (N, parts, S, S) `parts`.
    """
    (batch, count, size, _), cells = parts.shape, 16
    side = size // cells

    def tiles(x: Tensor) -> Tensor:
        x = x.permute(0, 2, 3, 1).reshape(batch, cells, side, cells, side, -1)
        return x.transpose(2, 3).reshape(batch, cells * cells, side * side, -1)

    places = torch.cartesian_prod(*[torch.arange(cells, device=parts.device).float()] * 2)
    kernel = (1 + (places[:, None] - places).square().sum(2)) ** -2.5
    with torch.autocast(parts.device.type, enabled=False):
        members = tiles(parts)
        sums = kernel @ (members.mT @ tiles(torch.cat([images * weights, weights], 1))).flatten(2)
        sums = sums.view(batch, -1, count, 4)
        flooded = members @ (sums[..., :3] / (sums[..., 3:] + 1e-9))
    flooded = flooded.view(batch, cells, cells, side, side, 3).transpose(2, 3)
    return flooded.reshape(batch, size, size, 3).permute(0, 3, 1, 2)


class _Level(nn.Module):
    """From the level below: a bilinear step up, which leaves no grid, then the skip and noise."""

    def __init__(self, inputs: int, width: int, blocks: int) -> None:
        super().__init__()
        self.narrow = conv(inputs, width, 1, gain=0.7)
        self.noise_scale = nn.Parameter(0.1 * torch.randn(1, width, 1, 1))
        self.blocks = nn.ModuleList(Residual(width) for _ in range(blocks))

    def forward(self, x: Tensor, skip: Tensor, noise: Tensor, styles: list[Tensor]) -> Tensor:
        x = torch.addcmul(enlarge(self.narrow(x)) + skip, noise.to(skip.dtype), self.noise_scale.to(skip.dtype))
        for block in self.blocks:
            x = block(x, *styles.pop().chunk(2, 1))
        return x


class Renderer(nn.Module):
    def __init__(self, widths: Sequence[int], blocks: Sequence[int], feature_width: int, style_width: int) -> None:
        """`widths` are those at full size, 1/2, 1/4 and 1/8, and `blocks` the depths of the last three."""
        super().__init__()
        full, half, quarter, eighth = widths
        self.from_pixels, self.from_features = conv(4, full), conv(feature_width, eighth, 1, gain=0.7)
        self.to_half, self.from_layout = conv(4, half, 4, 2, gain=1.4), conv(len(Part) + 6, half, gain=2)
        self.to_quarter, self.to_eighth = conv(half, quarter, 4, 2, gain=1.4), conv(quarter, eighth, 2, 2, gain=1.4)
        self.body = nn.ModuleList(Residual(eighth, 1 + number % 2) for number in range(blocks[2]))
        self.levels = nn.ModuleList(
            [_Level(eighth, quarter, blocks[1]), _Level(quarter, half, blocks[0]), _Level(half, full, 0)]
        )
        self.head = nn.Sequential(
            conv(full, full // 2, gain=1.4), nn.LeakyReLU(0.2, inplace=True), conv(full // 2, 3, gain=0.01)
        )
        self.style_widths = [2 * width for width, n in zip(widths[1:], blocks, strict=True) for _ in range(n)]
        self.style = conv(style_width, sum(self.style_widths), 1, gain=0.1)

    def forward(self, base: Tensor, guide: Tensor, features: Tensor, style: Tensor, noise: Tensor) -> Tensor:
        """What to add to the (N, 3, H, W) picture in `base`, whose fourth channel is the hole.

        `guide` is the one-hot layout and its part colours at half size, `features` are the coarse stage's at 1/8,
        `style` is an (N, C, 1, 1) summary of the whole face, and `noise` is (N, 3, H, W).
        """
        styles = list(self.style(style).split(self.style_widths, 1))
        correction = 3 * (guide[:, -3:] - F.avg_pool2d(base[:, :3], 2))
        half = leaky_relu_(self.to_half(base) + self.from_layout(torch.cat([guide, correction], 1)))
        quarter = leaky_relu_(self.to_quarter(half))
        x = self.to_eighth(quarter) + self.from_features(features)
        for block in self.body:
            x = block(x, *styles.pop().chunk(2, 1))
        for number, (level, skip) in enumerate(zip(self.levels, (quarter, half, self.from_pixels(base)), strict=True)):
            step = 4 >> number
            x = level(x, skip, noise[:, number : number + 1, ::step, ::step], styles)
        return self.head(leaky_relu_(x)).float()
