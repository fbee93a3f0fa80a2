"""What a label file says of one picture, before it is checked against that picture."""

import math
from dataclasses import dataclass
from pathlib import Path

from unmask.errors import UnmaskError

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Entry:
    source: Path
    picture: str  # the picture's name in the labels, with any folders
    stems: list[str]  # what its file may be called, likeliest first
    boxes: list[Box]  # x0, y0, x1, y1
    classes: list[str]
    size: tuple[float, float] = (0, 0)  # the width and height that the file states, if it does
    relative: bool = False  # whether boxes are fractions of the picture's sides


def number(text: object, where: str) -> float:
    try:
        value = float(str(text))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise UnmaskError(f"{where}: expected a number such as 12.5, found {text!r}")
    return value
