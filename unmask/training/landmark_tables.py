"""68-point landmarks that come with a set of photos."""

from __future__ import annotations

import csv
from pathlib import Path

import numpy as np

from data_synth.landmarks import Points
from unmask.errors import UnmaskError


def read_landmark_tables(root: Path) -> dict[Path, Points]:
    """Rows of `file, x0, y0, ... x67, y67` from each `landmarks*.csv` in `root` or beside it, by absolute path."""
    root = root.absolute()
    found = {}
    for table in sorted([*root.parent.glob("landmarks*.csv"), *root.glob("landmarks*.csv")]):
        lines = table.read_text("utf-8-sig", "replace").splitlines()
        delimiter = max(",;\t", key="".join(lines[:20]).count)
        for number, row in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1):
            cells = [cell.strip() for cell in row if cell.strip()]
            # Titles and headers name no file, and five-point tables are of no use here.
            if len(cells) < 100 or "." not in cells[0]:
                continue
            try:
                points = np.array([cell.replace(",", ".") for cell in cells[1:]], np.float32).reshape(68, 2)
                if not np.isfinite(points).all():
                    raise ValueError
            except ValueError:
                raise UnmaskError(f"{table}, line {number}: expected a file name and 136 numbers") from None
            found[table.parent / cells[0].replace("\\", "/")] = points
    return found
