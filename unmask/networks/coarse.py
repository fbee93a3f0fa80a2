"""The coarse stage, which every generator starts with."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.io.stored import StoredNetwork, loading, read_stored
from unmask.networks.blocks import Residual, attention, conv, enlarge, fuse, upsample

log = logging.getLogger(__name__)


class Draft(NamedTuple):
    """A half-size face under noise, as a diffusion sampler leaves it, for the generator to finish."""

    noisy: Tensor  # (N, 3, size / 2, size / 2): the face plus sigma times unit noise
    sigma: Tensor  # (N,); infinite where there is no draft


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


class CoarseToFine(StoredNetwork):
    """What the generators share. Images are (N, 3, size, size) and holes (N, 1, size, size)."""

    shipped = "gan"
    size: int
    coarse: CoarseStage
    from_draft: nn.Module | None

    def fill(self, images: Tensor, holes: Tensor, draft: Draft | None = None) -> Tensor:
        raise NotImplementedError

    def coarse_fill(self, images: Tensor, holes: Tensor) -> Tensor:
        """The fill of least error, which is blurred."""
        known = torch.where(holes > 0.5, 0, images)
        return fuse(known, enlarge(self.first_stage(known, holes, None)[0].float()), holes)

    def first_stage(self, known: Tensor, holes: Tensor, draft: Draft | None) -> tuple[Tensor, Features]:
        if draft is None or self.from_draft is None:
            return self.coarse(known, holes)
        trust = F.avg_pool2d(holes, 2) / (1 + draft.sigma.view(-1, 1, 1, 1) ** 2)
        return self.coarse(known, holes, self.from_draft(torch.cat([draft.noisy * trust, trust], 1)))

    def start_from(self, source: str | Path | None) -> Self:
        """The stored generator if it is of this class; otherwise one of this class with the stored coarse stage."""
        folder, description, state = read_stored(source, type(self))
        if description["architecture"] == type(self).__name__:
            return super().start_from(source)
        with loading("generator", folder):
            shape: dict[str, Any] = {key: description["config"][key] for key in ("size", "coarse_widths", "dilations")}
            model = type(self)(**self.config | shape)
            model.coarse.load_state_dict(
                {k.removeprefix("coarse."): x for k, x in state.items() if k.startswith("coarse.")}
            )
            model.load_state_dict({k: x for k, x in state.items() if k.startswith("from_draft.")}, strict=False)
        log.warning("%s holds another kind of generator, so only its coarse stage is kept", folder)
        model.config["trained_against"] = description["config"].get("trained_against", [])
        return model
