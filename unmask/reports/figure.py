"""The one figure of a paper: faces down, methods across."""

import io
import re
import warnings
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from unmask.conventions import BLANK, DISCLAIMER, Pixels
from unmask.errors import UnmaskError
from unmask.evaluation.catalog import MASKED_INPUT, NOT_METHODS, TRUTH
from unmask.evaluation.pairing import Case
from unmask.evaluation.quality import Quality
from unmask.evaluation.realism import square
from unmask.io.files import IMAGE_SUFFIXES, atomic_write, comparable
from unmask.io.images import write_png

FIGURE_FILES = ("figure.pdf", "figure.png")
DEFAULT_FACES, MOST_FACES = 4, 50
# In inches and points. The width is that of the text in LaTeX's two-column article.
_WIDTH, _LARGEST_TILE, _GAP = 6.48, 1.05, 0.025
_FONT, _FONT_SIZE, _LINE = "STIXGeneral", 8, 1.2 * 8 / 72
_TILE_PIXELS = 400, 256  # across a tile, with few columns and with many
_LEAST_DPI = 300
_TALLEST = 1.5  # of a row, in widths of a tile


def find_shown(show: Sequence[str], names: Sequence[str]) -> list[str]:
    """The pictures that `show=` names, with or without their suffix."""
    if len(show) > MOST_FACES:
        raise UnmaskError(f"show= names {len(show)} pictures, and a figure holds at most {MOST_FACES}")

    def find(text: str) -> str:
        path = PurePosixPath(comparable(text).replace("\\", "/"))
        bare = path.with_suffix("") if path.suffix.lower() in IMAGE_SUFFIXES else path
        if found := [name for name in (str(path), str(bare)) if name in names]:
            return found[0]
        raise UnmaskError(f"show= names {text}, which is not among the pictures; one of them is {names[0]}")

    return [find(text) for text in show]


def evenly_spread(names: Sequence[str]) -> list[str]:
    """By name alone, so that no method's scores choose them."""
    return [names[i] for i in dict.fromkeys(np.linspace(0, len(names) - 1, DEFAULT_FACES).round().astype(int))]


def write_figure(folder: Path, quality: Quality, names: Sequence[str]) -> None:
    rows = [_tiles(quality.cases.read(name), quality.crop) for name in names]
    style: dict[Any, Any] = {"pdf.fonttype": 42, "text.parse_math": False, "text.usetex": False}  # no Type 3 fonts
    with rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, dpi = _draw(rows)
        with atomic_write(folder / "figure.pdf") as temporary:
            figure.savefig(temporary, format="pdf", metadata={"Subject": DISCLAIMER, "CreationDate": None})
        figure.savefig(png := io.BytesIO(), format="png", dpi=dpi)
    pixels = cv2.imdecode(np.frombuffer(png.getvalue(), np.uint8), cv2.IMREAD_COLOR_RGB)
    write_png(folder / "figure.png", pixels, generated=True)


def _tiles(case: Case, crop: bool) -> dict[str, Pixels]:
    """The input, each method and the truth."""
    tiles = {MASKED_INPUT: case.rows[MASKED_INPUT]} if MASKED_INPUT in case.rows else {}
    if not tiles and case.truth is not None and case.hole is not None:
        tiles["hole"] = np.where(case.hole[..., None], np.uint8(BLANK), case.truth)
    tiles |= {name: pixels for name, pixels in case.rows.items() if name not in NOT_METHODS}
    tiles |= {} if case.truth is None else {TRUTH: case.truth}
    tiles = {name: square(x, case.hole) if crop and case.hole is not None else x for name, x in tiles.items()}
    return {name: _shrunk(x, _TILE_PIXELS[len(tiles) > 7]) for name, x in tiles.items()}


def _shrunk(pixels: Pixels, width: int) -> Pixels:
    scale = min(1, width / max(pixels.shape[1], pixels.shape[0] / _TALLEST))
    return cv2.resize(pixels, [max(1, round(x * scale)) for x in pixels.shape[1::-1]], interpolation=cv2.INTER_AREA)


def _draw(rows: list[dict[str, Pixels]]) -> tuple[Figure, float]:
    """The figure at its printed size, and the resolution at which no tile loses a pixel."""
    names = list(rows[0])
    tile = min(_LARGEST_TILE, (_WIDTH + _GAP) / len(names) - _GAP)
    font = FontProperties(family=_families("".join(names)), size=_FONT_SIZE)
    labels = [_wrapped(name, tile, font) for name in names]
    # Names that do not fit above their columns stand on end.
    on_end = any(len(lines) > 3 or _inches(line, font) > tile for lines in labels for line in lines)
    if on_end:
        labels = [_wrapped(name, max(0.9, 1.5 * _inches(name, font) * _LINE / tile), font) for name in names]
    head = 2 * _GAP + max(max(_inches(x, font) for x in lines) if on_end else len(lines) * _LINE for lines in labels)
    heights = [tile * min(x.shape[0] / x.shape[1], _TALLEST) for x in (row[names[0]] for row in rows)]
    width, height = len(names) * (tile + _GAP) - _GAP, head + sum(heights) + _GAP * len(rows)
    figure = Figure(figsize=(width, height))
    page = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height), autoscale_on=False)  # in inches
    page.set_axis_off()
    for place, (name, lines) in enumerate(zip(names, labels, strict=True)):
        left, bottom = place * (tile + _GAP), height - head
        text: dict[str, Any] = {
            "fontproperties": font,
            "rotation": 90 * on_end,
            "multialignment": "left" if on_end else "center",
        }
        page.text(left + tile / 2, bottom + _GAP / 2, "\n".join(lines), ha="center", va="bottom", **text)
        for row, tall in zip(rows, heights, strict=True):
            bottom -= tall + _GAP
            wide = tall * row[name].shape[1] / row[name].shape[0]  # a very tall picture is narrower than its column
            page.imshow(row[name], interpolation="none", extent=(left, left + wide, bottom, bottom + tall))
    return figure, max(_LEAST_DPI, max(row[names[0]].shape[1] for row in rows) / tile)


def _wrapped(name: str, width: float, font: FontProperties) -> list[str]:
    """Broken after a space or a sign, as in `trainer.lr=` and `0.001`."""
    lines = [""]
    for word in re.split(r"(?<=[ =/_-])|(?<=\D\.)", " ".join(name.split())):
        if lines[-1] and _inches((lines[-1] + word).strip(), font) > width:
            lines.append("")
        lines[-1] += word
    return [line.strip() for line in lines]


def _inches(text: str, font: FontProperties) -> float:
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def _families(text: str) -> list[str]:
    """The paper's font, then installed ones for the letters that it lacks."""
    families, lacking = [_FONT], set(map(ord, text)) - FT2Font(findfont(_FONT)).get_charmap().keys()
    for font in (x for x in fontManager.ttflist if x.weight == 400 and not x.name.startswith("Last Resort")):
        if lacking and (found := lacking & FT2Font(font.fname).get_charmap().keys()):
            families.append(font.name)
            lacking -= found
    return families
