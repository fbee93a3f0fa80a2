"""The two-stage generator: a coarse stage finds the face's structure, a refining stage draws its detail."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.io.stored import StoredNetwork
from unmask.networks.blocks import Residual, attention, conv, fuse, upsample


class Draft(NamedTuple):
    """A half-size face under noise, as a diffusion sampler leaves it, for the generator to finish."""

    noisy: Tensor  # (N, 3, size / 2, size / 2): the face plus sigma times unit noise
    sigma: Tensor  # (N,); infinite where there is no draft

    def hint(self, layer: nn.Module | None, holes: Tensor) -> Tensor | float:
        """What a generator's `layer` for drafts, if it has one, adds to its coarse stage's stem."""
        if layer is None:
            return 0
        trust = F.avg_pool2d(holes, 2) / (1 + self.sigma.view(-1, 1, 1, 1) ** 2)
        return layer(torch.cat([self.noisy * trust, trust], 1))


class Features(NamedTuple):
    middle: Tensor  # at 1/16 of the frame
    fine: Tensor  # at 1/8


def _in_turn(x: Tensor, *layers: nn.Module) -> Tensor:
    for layer in layers:
        x = layer(x)
    return x


class CoarseStage(nn.Module):
    """A U-Net from 1/8 to 1/32 of the frame. Wide layers on small grids are what CPUs run best."""

    def __init__(self, size: int, widths: Sequence[int], dilations: Sequence[int], kind: str, normalised: bool) -> None:
        super().__init__()
        if size % 32:
            raise ValueError(f"size must be a multiple of 32, not {size}")
        fine, middle, deep = widths
        self.stem = conv(4, fine, 4, 4, gain=2)
        self.position = nn.Parameter(0.1 * torch.randn(1, fine, size // 8, size // 8))
        self.encode_fine = Residual(fine)
        self.encode_middle = nn.Sequential(conv(fine, middle, 2, 2), Residual(middle))
        self.bottleneck = nn.Sequential(conv(middle, deep, 2, 2))
        for dilation in dilations:
            self.bottleneck.extend([Residual(deep, dilation, normalised), attention(kind, deep)])
        self.bottleneck.append(upsample(deep, middle))
        self.decode_middle = nn.Sequential(Residual(middle), Residual(middle), upsample(middle, fine))
        self.decode_fine = Residual(fine)
        self.head = nn.Sequential(conv(fine, 48, gain=0.05), nn.PixelShuffle(4))

    def forward(self, known: Tensor, holes: Tensor, hint: Tensor | float = 0) -> tuple[Tensor, Features]:
        """The fill at half size, and the features that it was drawn from. `hint` is added to the stem's output."""
        features = self.features(self.stem(F.avg_pool2d(torch.cat([known, holes], 1), 2)) + hint)
        return self.head(features.fine), features

    def features(self, stem: Tensor, run: Callable[..., Tensor] = _in_turn) -> Features:
        """The U-Net on its stem's output. `run(x, *layers)` applies layers, so that a caller can modulate them."""
        fine = run(stem + self.position.to(stem.dtype), self.encode_fine)
        middle = run(fine, *self.encode_middle)
        middle = middle + run(middle, *self.bottleneck)
        return Features(middle, run(fine + run(middle, *self.decode_middle), self.decode_fine))


class RefiningStage(nn.Module):
    """Adds a residual to the coarse fill, from the full-size surroundings and the coarse stage's features."""

    def __init__(self, widths: Sequence[int], coarse_width: int) -> None:
        super().__init__()
        fine, middle = widths
        self.stem = conv(4, fine, 4, 4)
        self.down, self.from_coarse = conv(fine, middle, 2, 2), conv(coarse_width, middle, 1, gain=0.5)
        self.body = nn.Sequential(Residual(middle), attention("cbam", middle), Residual(middle, 2))
        self.up, self.decode = upsample(middle, fine), Residual(fine)
        self.head = nn.Sequential(conv(fine, 48, gain=0.005), nn.PixelShuffle(4))

    def forward(self, coarse: Tensor, holes: Tensor, features: Tensor) -> Tensor:
        fine = self.stem(torch.cat([coarse, holes], 1))
        middle = self.body(self.down(fine) + self.from_coarse(features))
        return self.head(self.decode(fine + self.up(middle)))


class Generator(StoredNetwork):
    shipped = "gan"

    def __init__(
        self,
        size: int = 256,
        coarse_widths: Sequence[int] = (64, 128, 192),
        refining_widths: Sequence[int] = (48, 96),
        dilations: Sequence[int] = (1, 2, 3),
        attention: str = "self",
        trained_against: Sequence[str] = (),
        normalised: bool = False,
        takes_drafts: bool = False,
    ) -> None:
        """`trained_against` names the recognisers that its losses have used."""
        super().__init__(
            size=size,
            coarse_widths=coarse_widths,
            refining_widths=refining_widths,
            dilations=dilations,
            attention=attention,
            trained_against=trained_against,
            normalised=normalised,
            takes_drafts=takes_drafts,
        )
        self.size = size
        self.coarse = CoarseStage(size, coarse_widths, dilations, attention, normalised)
        self.refining = RefiningStage(refining_widths, coarse_widths[0])
        self.from_draft = nn.Conv2d(4, coarse_widths[0], 4, 4, bias=False) if takes_drafts else None

    def forward(
        self, images: Tensor, holes: Tensor, refine: bool = True, draft: Draft | None = None, every: int = 1
    ) -> tuple[Tensor, Tensor]:
        """(N, 3, size, size) images and (N, 1, size, size) holes to the half-size coarse fill and the result.

        Only every `every`th image gets a result, since training can afford more coarse fills than refined ones.
        """
        known = torch.where(holes > 0.5, 0, images)
        small, features = self.coarse(known, holes, draft.hint(self.from_draft, holes) if draft else 0)
        known, holes = known[::every], holes[::every]
        fill = F.interpolate(small[::every].float(), scale_factor=2, mode="bilinear")
        if refine:
            fill = fill + self.refining(fuse(known, fill, holes), holes, features.fine[::every])
        return small, fuse(known, fill, holes)
