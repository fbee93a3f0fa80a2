"""The detail network doubles a fill's resolution, for faces that are larger than the generator's frame."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.io.stored import StoredNetwork
from unmask.networks.blocks import Residual, conv, fuse
from unmask.networks.windows import Windows, windows_on_holes

MARGIN, STEP = 8, 16
SURROUNDINGS = (0.3, 0.75, 0.25, 0.75)  # top, bottom, left, right of the frame: where known pixels show the face


def halve(known: Tensor, holes: Tensor) -> tuple[Tensor, Tensor]:
    """Images that are 0 in their holes, and those holes, at half size."""
    seen = F.avg_pool2d(1 - holes, 2)
    is_hole = seen < 0.7  # as in `cut_out`
    return (F.avg_pool2d(known, 2) / seen).masked_fill(is_hole, 0), is_hole.float()


def crispness(known: Tensor, holes: Tensor) -> Tensor:
    """(N, 3, 1, 1): the log contrast of the visible face in its three finest octaves, which a fill should match."""
    top, bottom, left, right = (round(fraction * known.shape[-1] / 8) * 8 for fraction in SURROUNDINGS)
    green, holes, octaves = known[:, 1:2, top:bottom, left:right], holes[..., top:bottom, left:right], []
    for _ in range(3):
        diagonal = green[..., ::2, ::2] + green[..., 1::2, 1::2] - green[..., ::2, 1::2] - green[..., 1::2, ::2]
        green, holes = F.avg_pool2d(green, 2), F.max_pool2d(holes, 2)
        logs = (diagonal.abs() + 0.004).log() + 4
        octaves.append((logs * (1 - holes)).sum((2, 3), True) / (1 - holes).sum((2, 3), True).clamp(min=1))
    return torch.cat(octaves, 1)


class DetailNetwork(StoredNetwork):
    shipped = "detail"
    noise: Tensor

    def __init__(self, size: int = 512, width: int = 32, dilations: tuple[int, ...] = (1, 2, 1)) -> None:
        super().__init__(size=size, width=width, dilations=dilations)
        self.size = size
        self.stem, self.from_noise = conv(4, width, 6, 2, gain=2), conv(1, width, 4, 2, gain=0.1)
        self.from_edges = conv(3, width, 4, 2, gain=8)
        self.blocks = nn.ModuleList(Residual(width, dilation) for dilation in dilations)
        self.style = conv(3, 2 * width * len(dilations), 1, gain=0.3)
        self.head = nn.Sequential(conv(width, 12, gain=0.005), nn.PixelShuffle(2))
        noise = torch.randn(1, 1, size, size, generator=torch.Generator().manual_seed(0))
        self.register_buffer("noise", noise, persistent=False)

    def forward(self, known: Tensor, holes: Tensor, fills: Tensor) -> Tensor:
        """(N, 3, size, size) images, 0 in their holes, with those filled after the half-size `fills`."""
        result, contrast = known.clone(), crispness(known, holes)
        for faces, windows in windows_on_holes(holes, MARGIN, STEP):
            noise = windows.cut(self.noise.expand(len(faces), -1, -1, -1))
            patches = self.draw(known[faces], holes[faces], windows.cut(fills[faces]), contrast[faces], windows, noise)
            result[faces] = windows.paste(known[faces], patches)
        return result

    def draw(
        self, known: Tensor, holes: Tensor, fills: Tensor, contrast: Tensor, windows: Windows, noise: Tensor
    ) -> Tensor:
        """The `windows` of the result; `fills` and `noise` are already cut to them."""
        holes = windows.cut(holes)
        base = fuse(windows.cut(known), F.interpolate(fills, scale_factor=2, mode="bicubic"), holes)
        edges = base - F.avg_pool2d(base, 5, 1, 2, count_include_pad=False)
        x = self.stem(torch.cat([base, holes], 1)) + self.from_edges(edges) + self.from_noise(noise)
        for block, style in zip(self.blocks, self.style(contrast).chunk(len(self.blocks), 1), strict=True):
            x = block(x, *style.chunk(2, 1))
        return base + self.head(x).float() * holes
