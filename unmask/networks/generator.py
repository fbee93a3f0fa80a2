"""The two-stage generator: a coarse stage finds the face's structure, a refining stage draws its detail."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from unmask.networks.baselines import BASELINES
from unmask.networks.blocks import Residual, attention, conv, enlarge, fuse, upsample
from unmask.networks.coarse import CoarseStage, CoarseToFine, Draft
from unmask.networks.layout_generator import LayoutGenerator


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


class Generator(CoarseToFine):
    also_opens = (LayoutGenerator, *BASELINES)  # so that `from_pretrained` opens any generator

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

    def fill(self, images: Tensor, holes: Tensor, draft: Draft | None = None) -> Tensor:
        return self(images, holes, draft=draft)[1]

    def forward(
        self, images: Tensor, holes: Tensor, refine: bool = True, draft: Draft | None = None, every: int = 1
    ) -> tuple[Tensor, Tensor]:
        """(N, 3, size, size) images and (N, 1, size, size) holes to the half-size coarse fill and the result.

        Only every `every`th image gets a result, since training can afford more coarse fills than refined ones.
        """
        known = torch.where(holes > 0.5, 0, images)
        small, features = self.first_stage(known, holes, draft)
        known, holes = known[::every], holes[::every]
        fill = enlarge(small[::every].float())
        if refine:
            fill = fill + self.refining(fuse(known, fill, holes), holes, features.fine[::every])
        return small, fuse(known, fill, holes)
