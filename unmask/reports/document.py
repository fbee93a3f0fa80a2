"""A report as plain text and pictures, in no format. Nothing here is markup: each writer escapes all of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

HOLDS_ZERO = "Where an interval holds zero, these data cannot tell which is ahead; that does not make the two equal."


@dataclass(frozen=True)
class Cell:
    """`detail` is the smaller second line, such as an interval; `mark` is a raised sign that the caption explains."""

    text: str
    detail: str = ""
    bold: bool = False
    mark: str = ""


@dataclass(frozen=True)
class Table:
    """The first column holds names, the others figures."""

    title: str
    header: list[str]
    rows: list[list[Cell]]
    caption: str = ""
    references: int = 0  # how many of the last rows stand apart, under a rule


@dataclass(frozen=True)
class Facts:
    title: str
    items: list[tuple[str, str]]
    is_warning: bool = False


@dataclass(frozen=True)
class Plot:
    title: str
    svg: bytes
    caption: str = ""


@dataclass(frozen=True)
class Tile:
    jpeg: bytes
    label: str
    detail: str = ""


@dataclass(frozen=True)
class Gallery:
    """Strips of pictures side by side, each under its heading."""

    title: str
    strips: list[tuple[str, list[Tile]]]
    caption: str = ""
    is_large: bool = False


Section = Table | Facts | Plot | Gallery


@dataclass(frozen=True)
class Document:
    """Plots and galleries appear in HTML only."""

    title: str
    lead: str
    sections: list[Section] = field(default_factory=list)


def count(number: int, noun: str, plural: str = "") -> str:
    """As in "1 face" and "1,200 faces"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def pixels_note(pixels: Mapping[str, str | None]) -> dict[str, str]:
    """The convention that says whose pixels each sampler's row shows, from each method's `Inpainter.pixels`."""
    sentences = [f"{name}: {whose}." for name, whose in pixels.items() if whose]
    return {"Pixels": " ".join(sentences)} if sentences else {}
