"""68-point landmarks that come with a set of photos."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from data_synth.landmarks import Points
from unmask.errors import UnmaskError
from unmask.io.files import IMAGE_SUFFIXES, read_text

_COLUMN = re.compile(r"([xy])[_ ]?(\d+)", re.IGNORECASE)


def read_landmark_tables(root: Path) -> dict[Path, Points]:
    """The rows of each `landmarks*.csv` in `root` or beside it, by their photos' absolute paths."""
    root = root.absolute()
    tables = sorted([*root.parent.glob("landmarks*.csv"), *root.glob("landmarks*.csv")])
    return {table.parent / name.replace("\\", "/"): points for table in tables for name, points in _rows(table)}


def _rows(table: Path) -> Iterator[tuple[str, Points]]:
    """`file, x0, y0, ... x67, y67`, or the columns in any order under a header that names them so."""
    lines, columns = read_text(table).splitlines(), None
    delimiter = max(",;\t", key="".join(lines[:20]).count)
    for number, row in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1):
        cells = [cell.strip() for cell in row]
        named = sorted((int(x[2]), x[1].lower(), i) for i, cell in enumerate(cells) if (x := _COLUMN.fullmatch(cell)))
        columns = [place for _, _, place in named] if len(named) == 136 else columns
        name = next((cell for cell in cells if Path(cell).suffix.lower() in IMAGE_SUFFIXES), None)
        # Titles and headers name no file, and five-point tables are of no use here.
        if name is None or sum(map(bool, cells)) < 100:
            continue
        try:
            values = [cells[place] for place in columns] if columns else [x for x in cells if x and x != name]
            points = np.array([value.replace(",", ".") for value in values], np.float32).reshape(68, 2)
            if not np.isfinite(points).all():
                raise ValueError
        except ValueError, IndexError:
            raise UnmaskError(f"{table}, line {number}: expected a file name and 136 numbers") from None
        yield name, points
