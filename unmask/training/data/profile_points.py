"""CFP's 30 points on a face in profile (Sengupta et al. 2016), as the 68 that frames and masks are fitted to."""

import csv
from pathlib import Path

import numpy as np

from data_synth.landmarks import MIRRORED, Points
from unmask.errors import UnmaskError
from unmask.io.files import read_text

HEADER = ["file", *(f"{axis}{number}" for number in range(30) for axis in "xy")]
EAR, CHIN, BRIDGE, NOSE_TIP, NOSE_BASE, MOUTH_CORNER, UPPER_LIP, LOWER_LIP = 0, 8, 18, 21, 22, 25, 26, 28


def read_profile_points(root: Path) -> dict[Path, Points]:
    """The rows of `points.csv` in `root`, if its header is `file, x0, y0, ... x29, y29`."""
    table = root.absolute() / "points.csv"
    header, *rows = list(csv.reader(read_text(table).splitlines() or [""])) if table.is_file() else [[]]
    if [cell.strip() for cell in header] != HEADER:
        return {}
    try:
        return {table.parent / x[0]: to_68_points(np.array(x[1:], np.float32).reshape(30, 2)) for x in rows if any(x)}
    except ValueError:
        raise UnmaskError(f"{table}: expected a file name and 60 numbers on each line") from None


def to_68_points(points: Points) -> Points:
    """The far half of the face is hidden, so its points go on the outline, at the height of their twins."""

    def line(indices: list[int], count: int) -> Points:
        places = np.linspace(0, len(indices) - 1, count)
        return np.column_stack([np.interp(places, range(len(indices)), axis) for axis in points[indices].T])

    # Numbered for a face that looks to the right.
    full = np.full((68, 2), np.nan, np.float32)
    full[:9], full[8:17] = points[:9], line([CHIN, LOWER_LIP, NOSE_BASE, 19, BRIDGE], 9)
    full[17:22], full[27:31], full[31:34] = line([9, 10, 11], 5), points[18:22], points[[24, 23, NOSE_BASE]]
    full[36:42] = points[[12, 13, 14, 15, 17, 16]]
    full[48:52], full[[59, 58, 57]] = line([MOUTH_CORNER, UPPER_LIP], 4), line([MOUTH_CORNER, LOWER_LIP], 4)[1:]
    full[60:63], full[[67, 66]] = line([MOUTH_CORNER, 27], 3), line([MOUTH_CORNER, 29], 3)[1:]
    full[22:27], full[42:48] = (full[MIRRORED[x]] for x in (slice(22, 27), slice(42, 48)))
    full[22:27, 0] = full[42:48, 0] = points[BRIDGE, 0]
    full[34:36], full[52:55], full[55:57], full[63:65], full[65] = points[[NOSE_BASE, 27, LOWER_LIP, 27, 29]]
    return full if points[NOSE_TIP, 0] > points[EAR, 0] else full[MIRRORED]
