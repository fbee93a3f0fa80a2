"""A layout says which part of a head each pixel shows. It is an integer map at half the size of its picture."""

from enum import IntEnum

import torch
from torch import Tensor

UNKNOWN = 255  # outside the photo, or not labelled


class Part(IntEnum):
    BACKGROUND = 0
    SKIN = 1
    NOSE = 2
    GLASSES = 3
    EYE = 4
    BROW = 5
    EAR = 6
    MOUTH = 7  # its inside, but for the teeth
    TEETH = 8
    UPPER_LIP = 9
    LOWER_LIP = 10
    HAIR = 11
    NECK = 12
    CLOTHES = 13


class Expression(IntEnum):
    NEUTRAL = 0
    SMILE = 1
    PARTED = 2  # between the two; kept apart in training so that neither of them is an average


def one_hot(layout: Tensor) -> Tensor:
    """(N, H, W) to channels-last float (N, parts, H, W), which is all 0 where the part is unknown."""
    return (layout[..., None] == torch.arange(len(Part), device=layout.device)).float().permute(0, 3, 1, 2)


def expression_of(layout: Tensor) -> Tensor:
    """(N,) expressions, from the area between the lips over that of the lips, which a turn of the head leaves alone."""
    inside, teeth, upper, lower = ((layout == part).sum((1, 2)) for part in range(Part.MOUTH, Part.LOWER_LIP + 1))
    opening = (inside + teeth) / (upper + lower + 1)
    is_smile = (opening > 0.25) & (teeth > inside)
    opened = torch.where(is_smile, Expression.SMILE.value, Expression.PARTED.value)
    return torch.where(opening < 0.04, Expression.NEUTRAL.value, opened)


def colour_layout(layout: Tensor) -> Tensor:
    """(N, H, W) to a picture, (N, 3, H, W) in [-1, 1]."""
    palette = [0x202020, 0xE0B090, 0xC07050, 0x40E0E0, 0x2040E0, 0x604020, 0xE0E040]
    palette += [0x500050, 0xFFFFFF, 0xE02040, 0xFF80A0, 0x805010, 0x60B060, 0x5060A0]
    colours = torch.tensor([list(x.to_bytes(3)) for x in palette], device=layout.device) / 127.5 - 1
    return (one_hot(layout).permute(0, 2, 3, 1) @ colours).permute(0, 3, 1, 2)
