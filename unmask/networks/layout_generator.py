"""The generator that decides a face's layout first, and then draws it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.networks.blocks import Residual, conv, enlarge, fuse, unit_rms, upsample
from unmask.networks.coarse import CoarseStage, CoarseToFine, Draft, Features
from unmask.networks.layouts import Expression, Part, one_hot
from unmask.networks.renderer import NOISE_CHANNELS, STRIDE, Renderer, part_colours
from unmask.networks.windows import Windows, windows_on_holes

MARGIN = 4  # known pixels that the renderer sees round a hole, at least
COARSE_TRUST = 0.05  # the weight of a coarse fill's pixel, against a known one's, in the colour of a part


class Structure(NamedTuple):
    """What stage one has decided."""

    coarse: Tensor  # (N, 3, S / 2, S / 2): the fill of least error, which is blurred
    features: Features
    expression: Tensor  # (N, expressions) logits
    parts: Tensor  # (N, parts, S / 4, S / 4) logits

    def layout(self, faces: slice = slice(None)) -> Tensor:
        """(N, S / 2, S / 2). Enlarging before choosing keeps outlines smooth."""
        return enlarge(self.parts[faces].detach()).argmax(1)


class LayoutHead(nn.Module):
    """The expression is chosen first, since the most probable part at each pixel would make an average mouth."""

    def __init__(self, fine: int, middle: int) -> None:
        super().__init__()
        self.expression = nn.Sequential(
            conv(middle, 16, 1), nn.ReLU(), nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(256, len(Expression))
        )
        self.styles = nn.Embedding(len(Expression), 2 * middle + 4 * fine)
        nn.init.normal_(self.styles.weight, std=0.3)
        self.middle, self.to_fine = Residual(middle, normalised=True), upsample(middle, fine)
        self.fine = nn.ModuleList(Residual(fine, dilation) for dilation in (2, 1))
        self.to_quarter, self.from_pixels = upsample(fine, fine // 2), conv(4, fine // 2, 4, 4)
        self.head = conv(fine // 2, len(Part), gain=0.3)

    def forward(
        self, pixels: Tensor, features: Features, expression: Tensor | None, drafted: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Logits of the expression, and of the layout with the given one or the likeliest.

        Parted lips are the average mouth, so they are chosen only where a draft may show them.
        """
        logits = self.expression(features.middle).float()
        if expression is None:
            expression = (logits if drafted else logits[:, : Expression.PARTED]).argmax(1)
        widths = [features.middle.shape[1]] * 2 + [features.fine.shape[1]] * 4
        styles = self.styles(expression).to(features.fine.dtype)[..., None, None].split(widths, 1)
        x = features.fine + self.to_fine(self.middle(features.middle, *styles[:2]))
        x = self.fine[1](self.fine[0](x, *styles[2:4]), *styles[4:])
        return logits, 3 * self.head(F.relu(self.to_quarter(x) + self.from_pixels(pixels))).float()


class LayoutGenerator(CoarseToFine):
    noise: Tensor

    def __init__(
        self,
        size: int = 256,
        coarse_widths: Sequence[int] = (64, 128, 192),
        dilations: Sequence[int] = (1, 2, 3),
        renderer_widths: Sequence[int] = (32, 48, 96, 160),
        renderer_blocks: Sequence[int] = (1, 2, 3),
        trained_against: Sequence[str] = (),
    ) -> None:
        """`trained_against` names the recognisers that its losses have used."""
        super().__init__(
            size=size,
            coarse_widths=coarse_widths,
            dilations=dilations,
            renderer_widths=renderer_widths,
            renderer_blocks=renderer_blocks,
            trained_against=trained_against,
        )
        self.size, (fine, middle, _) = size, coarse_widths
        self.coarse = CoarseStage(size, coarse_widths, dilations, "self", normalised=True)
        self.from_draft = nn.Conv2d(4, fine, 4, 4, bias=False)
        self.layout = LayoutHead(fine, middle)
        self.renderer = Renderer(renderer_widths, renderer_blocks, fine, middle)
        # Noise only places pores and stubble, so every face gets the same, and a result needs no seed.
        noise = torch.randn(1, NOISE_CHANNELS, size, size, generator=torch.Generator().manual_seed(0))
        self.register_buffer("noise", noise, persistent=False)

    def fill(
        self, images: Tensor, holes: Tensor, draft: Draft | None = None, expression: Expression | None = None
    ) -> Tensor:
        known = torch.where(holes > 0.5, 0, images)
        chosen = None if expression is None else torch.full((len(images),), expression, device=images.device)
        return self.draw(known, holes, self.structure(known, holes, draft, chosen))

    forward = fill

    def draw(self, known: Tensor, holes: Tensor, structure: Structure) -> Tensor:
        """Stage two, on the windows round the holes."""
        layout, result = structure.layout(), known.clone()
        for faces, windows in windows_on_holes(holes, MARGIN, STRIDE):
            noise = windows.cut(self.noise.expand(len(faces), -1, -1, -1))
            patches = self.render(known, holes, structure, layout[faces], faces, windows, noise)
            result[faces] = windows.paste(known[faces], patches)
        return result

    def structure(self, known: Tensor, holes: Tensor, draft: Draft | None, expression: Tensor | None) -> Structure:
        """Stage one, from images that are 0 in their holes."""
        coarse, features = self.first_stage(known, holes, draft)
        features = Features(*map(unit_rms, features))
        logits = self.layout(torch.cat([known, holes], 1), features, expression, drafted=draft is not None)
        return Structure(coarse.float(), features, *logits)

    def render(
        self,
        known: Tensor,
        holes: Tensor,
        structure: Structure,
        layout: Tensor,
        faces: list[int] | slice,
        windows: Windows,
        noise: Tensor,
    ) -> Tensor:
        """Stage two: the `windows` of those `faces` of a batch, with their holes drawn after their `layout`."""
        known, holes, parts = known[faces], holes[faces], one_hot(layout)
        base = fuse(known, enlarge(structure.coarse[faces].detach()), holes)
        weights = 1 - (1 - COARSE_TRUST) * F.max_pool2d(holes, 2)
        guide = windows.cut(torch.cat([parts, part_colours(F.avg_pool2d(base, 2), weights, parts)], 1))
        base = windows.cut(torch.cat([base, holes], 1))
        style = structure.features.middle[faces].mean((2, 3), keepdim=True)
        added = self.renderer(base, guide, windows.cut(structure.features.fine[faces]), style, noise)
        return base[:, :3] + added * base[:, 3:]
