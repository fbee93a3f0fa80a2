"""68-point landmarks that come with a set of photos."""

import csv
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from data_synth.landmarks import Points
from unmask.errors import UnmaskError
from unmask.io.files import read_text
from unmask.io.tables import PictureNames, has_image_suffix, is_name_header, warn_of

_AXIS = re.compile(r"(?<![a-z])[xy](?![a-z])", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
_MIN_CELLS = 100  # titles have fewer, and so do five-point tables, which are of no use here


def read_landmark_tables(root: Path) -> dict[Path, Points]:
    """The rows of each `landmarks*.csv` in `root` or beside it, by their photos' absolute paths."""
    root, found = root.absolute(), dict[Path, Points]()
    for table in sorted([*root.parent.glob("landmarks*.csv"), *root.glob("landmarks*.csv")]):
        rows = _read_rows(table)
        paths = _photos([table.parent / name.replace("\\", "/") for name in rows])
        lost = [name for name, path in zip(rows, paths, strict=True) if path.is_relative_to(root) and not path.exists()]
        warn_of(f"rows of {table} that name no photo, or several", lost)
        found |= dict(zip(paths, rows.values(), strict=True))
    return found


def _photos(stated: list[Path]) -> list[Path]:
    """The file in its folder that each path means, though it may lack a suffix or leading zeros."""
    folders, meant = defaultdict[Path, list[Path]](list), dict[Path, Path]()
    for path in stated:
        folders[path.parent].append(path)
    for folder, paths in folders.items():
        if missing := [path for path in paths if not path.is_file()]:
            files = defaultdict[str | None, list[Path]](list)
            for file in set(folder.glob("*")) - set(paths):
                if has_image_suffix(file.name):
                    files[file.stem].append(file)
            stems = PictureNames(map(str, files)).match([path.name for path in missing])
            meant |= {path: files[x][0] for path, x in zip(missing, stems, strict=True) if len(files[x]) == 1}
    return [meant.get(path, path) for path in stated]


def _read_rows(table: Path) -> dict[str, Points]:
    """`file, x0, y0, ... x67, y67`, or the columns in any order under a header that names them."""
    lines = read_text(table).splitlines()
    delimiter = max(",;\t|", key="".join(lines[:20]).count)
    header, columns, rows = list[str](), None, dict[str, Points]()
    for number, row in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1):
        cells = [cell.strip() for cell in row]
        if sum(map(bool, cells)) < _MIN_CELLS:
            continue
        place = next((i for i, cell in enumerate(cells) if has_image_suffix(cell)), None)
        if place is None and _is_header(cells):
            header, columns = cells, _coordinate_columns(cells)
            continue
        try:
            if place is None:
                others = [i for i, cell in enumerate(header or cells) if cell and i not in (columns or ())]
                place = next((i for i, cell in enumerate(header) if is_name_header(cell)), others[0])
            values = [cells[i] for i in columns] if columns else [x for i, x in enumerate(cells) if x and i != place]
            rows[cells[place]] = points = np.array([x.replace(",", ".") for x in values], np.float32).reshape(68, 2)
            if not np.isfinite(points).all():
                raise ValueError
        except ValueError, IndexError:
            raise UnmaskError(f"{table}, line {number}: expected a file name and 136 numbers") from None
    if rows and not columns:
        pairs = np.stack(list(rows.values()))
        x_then_y = pairs.reshape(-1, 2, 68).mT.copy()
        # Pairing x with x lays a face along the diagonal: its roundness falls from about 0.87 to 0.28.
        if _roundness(x_then_y) > max(2 * _roundness(pairs), 0.3):
            return dict(zip(rows, x_then_y, strict=True))
    return rows


def _is_header(cells: list[str]) -> bool:
    """pandas heads unnamed columns 0 to 135."""
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    return len(numbers) < _MIN_CELLS or numbers == list(map(str, range(136)))


def _coordinate_columns(header: list[str]) -> list[int] | None:
    """The places of x0, y0, x1, ...: the first 136 columns named alike, such as `lm_x0` or `point_1_y`."""
    families = defaultdict(list)
    for place, cell in enumerate(header):
        if (axis := _AXIS.search(cell)) and (numbers := re.findall(r"\d+", cell)):
            # OpenFace has both x_0, in pixels, and X_0, in millimetres.
            family = re.sub(r"\d+(?=\D*$)", "", _AXIS.sub("", cell)), axis[0].isupper()
            families[family].append((int(numbers[-1]), axis[0], place))
    return next(([place for *_, place in sorted(x)] for x in families.values() if len(x) == 136), None)


def _roundness(faces: np.ndarray) -> float:
    """The median ratio of the short axis to the long one, over (N, 68, 2) points."""
    long, short = np.linalg.svdvals(faces - faces.mean(1, keepdims=True)).T
    return float(np.median(short / long.clip(1e-9)))
