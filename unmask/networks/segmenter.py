"""The segmenter: from one crop, the mask's outline, the 68 landmarks under it and how it is worn."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.io.stored import StoredNetwork
from unmask.networks.trunk import ResNetTrunk, conv_norm

NO_FACE = 4  # the class of `roll` after the four quarter turns


class Segmented(NamedTuple):
    mask: Tensor  # (N, 1, S, S) logits
    landmarks: Tensor  # (N, 68, 2) in the crop's pixels
    wear: Tensor  # (N, 3) logits over LABELS
    sticker: Tensor  # (N,) logits that the mask was pasted on
    roll: Tensor  # (N, 5) logits over the face's clockwise quarter turns, and NO_FACE
    front: Tensor  # (N, 1, S, S) logits of what lies over or beside a mask: glasses, hands, ears


class Segmenter(StoredNetwork):
    shipped = "segmenter"

    def __init__(
        self,
        size: int = 128,
        width: int = 64,
        blocks: Sequence[int] = (1, 2, 1),
        knows_stickers: bool = False,
        knows_roll: bool = False,
        knows_occluders: bool = False,
    ) -> None:
        """Without the head that each `knows_` adds, every mask is worn, every face upright, and nothing in front."""
        heads = {"knows_stickers": knows_stickers, "knows_roll": knows_roll, "knows_occluders": knows_occluders}
        super().__init__(size=size, width=width, blocks=blocks, **heads)
        self.size = size
        self.trunk = ResNetTrunk(width, blocks)
        self.context = nn.Sequential(conv_norm(4 * width, 2 * width), conv_norm(2 * width, 2 * width, dilation=2))
        self.middle = nn.Sequential(conv_norm(2 * width, 2 * width))
        self.narrow = conv_norm(2 * width, width, 1)
        self.fine = conv_norm(width, width)
        self.mask = nn.Sequential(nn.Conv2d(width, 16, 3, padding=1), nn.PixelShuffle(4))
        self.heatmaps = nn.Conv2d(2 * width, 68, 1)
        self.wear = nn.Linear(2 * width, 3)
        self.sticker = nn.Linear(2 * width, 1) if knows_stickers else None
        self.roll = nn.Linear(8 * width, NO_FACE + 1) if knows_roll else None
        self.front = nn.Sequential(nn.Conv2d(width, 16, 3, padding=1), nn.PixelShuffle(4)) if knows_occluders else None
        # These two start from what holds without them, so that a short fine-tuning leaves a model that works.
        if self.roll:
            _start_constant(self.roll, [3, 0, 0, 0, 0])
        if self.front:
            _start_constant(self.front[0], -3)

    def start_from(self, source: str | Path | None) -> Self:
        """The stored segmenter, with those of this one's heads that it lacks."""
        stored = self.from_pretrained(source)
        heads = {key: self.config[key] or stored.config[key] for key in ("knows_roll", "knows_occluders")}
        grown = type(self)(**stored.config | heads)
        grown.load_state_dict(stored.state_dict(), strict=False)
        return grown

    def forward(self, images: Tensor) -> Segmented:
        fine, middle, deep = self.trunk(images)
        deep = self.context(deep)
        middle = self.middle(middle + F.interpolate(deep, scale_factor=2))
        fine = self.fine(fine + F.interpolate(self.narrow(middle), scale_factor=2))
        heat = self.heatmaps(middle).float()
        heat = heat.flatten(2).softmax(2).view_as(heat)
        centres = 8 * torch.arange(heat.shape[-1], device=heat.device) + 3.5
        landmarks = torch.stack([(heat.sum(2) * centres).sum(2), (heat.sum(3) * centres).sum(2)], 2)
        # Only the centre votes: the margin may hold a neighbour's mask.
        margin = deep.shape[-1] // 4
        inner = deep[..., margin:-margin, margin:-margin]
        centre, mask = inner.mean((2, 3)), self.mask(fine).float()
        sticker = self.sticker(centre)[:, 0] if self.sticker else centre.new_full((len(centre),), -torch.inf)
        if self.roll:
            roll = self.roll(F.adaptive_avg_pool2d(inner, 2).flatten(1))
        else:
            roll = F.pad(centre.new_zeros(len(centre), 1), (0, NO_FACE), value=-torch.inf)
        front = self.front(fine).float() if self.front else torch.full_like(mask, -torch.inf)
        return Segmented(mask, landmarks, self.wear(centre).float(), sticker.float(), roll.float(), front)


@torch.no_grad()
def _start_constant(layer: nn.Module, logits: Sequence[float] | float) -> None:
    layer.get_parameter("weight").zero_()
    layer.get_parameter("bias").copy_(torch.tensor(logits))
