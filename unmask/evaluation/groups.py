"""Groups for a breakdown, as `{column: {picture: group}}`: from `unmask synth`'s log or a user's CSV."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from unmask.errors import UnmaskError
from unmask.io.files import comparable
from unmask.io.results import read_records
from unmask.io.tables import MISSING, PictureNames, has_image_suffix, is_name_header, read_table, warn_of

Groups = dict[str, dict[str, str]]

_MAX_GROUPS = 12
_DELIMITERS = ",;\t|"


def read_synth_groups(log: Path) -> Groups:
    """Mask type, wear and head turn of each picture's first masked face; empty if the log is another command's."""
    groups: Groups = {}
    try:
        records = list(read_records(log))
    except ValueError as error:
        raise UnmaskError(f"cannot read {log}: {error}") from error
    for record in records:
        face = next((face for face in record.get("faces", []) if "style" in face), None)
        if face is not None:
            yaw = abs(face["yaw"])
            turn = "0 to 15 degrees" if yaw < 15 else "15 to 30 degrees" if yaw < 30 else "30 degrees or more"
            for column, group in (("mask type", face["style"]), ("wear", face["wear"]), ("head turn", turn)):
                groups.setdefault(column, {})[comparable(record["name"])] = group
    return groups


def read_csv_groups(path: Path | None, names: Sequence[str], columns: Sequence[str] | None = None) -> Groups:
    """Read a table with a header, one of whose columns names the pictures, with or without their suffix.

    Without `columns`, every column with few enough values is used. Many-valued numbers are cut into quartiles.
    """
    if path is None:
        if columns:
            raise UnmaskError("by= names columns of a table: give the table with groups=FILE.csv")
        return {}
    header, *rows = _read_rows(path)
    cells_of = [[row[index] for row in rows] for index in range(len(header))]
    matches = list(map(PictureNames(names).match, cells_of))
    naming = _naming_column(path, header, cells_of, matches, names[0])
    pictures = matches[naming]
    lost = [cell for cell, picture in zip(cells_of[naming], pictures, strict=True) if picture is None]
    warn_of(f"rows of {path} that name no picture, or several", lost)
    warn_of(f"pictures with no row in {path}", sorted(set(names).difference(pictures)))
    table: Groups = {}
    for index, column in enumerate(header):
        is_row_number = index == 0 and column in ("", "Unnamed: 0")  # as pandas writes it
        if matches[index] == pictures or is_row_number or not any(cells_of[index]):
            continue
        if not column:
            raise UnmaskError(f"column {index + 1} of {path} has no name; the header must be line 1 alone")
        table[column] = {}
        for picture, cell in zip(pictures, _one_spelling(_without_missing(cells_of[index])), strict=True):
            if cell and picture and table[column].setdefault(picture, cell) != cell:
                raise UnmaskError(f"{path} gives '{picture}' two values of {column}")
    table = {column: _quartiles_if_numeric(cells) for column, cells in table.items()}
    if columns is None:
        columns = [column for column, cells in table.items() if 0 < len(set(cells.values())) <= _MAX_GROUPS]
    if not columns or not set(columns) <= set(table):
        found = ", ".join(table) or "only the names"
        raise UnmaskError(f"by= must name columns in the header on line 1 of {path}, which has: {found}")
    return {column: table[column] for column in columns}


def _read_rows(path: Path) -> list[list[str]]:
    """The rows that are not blank, trimmed, and as long as the header."""
    try:
        text = read_table(path)
        dialect = csv.Sniffer().sniff(text.lstrip("\n").partition("\n")[0], _DELIMITERS)
        reader = csv.reader(io.StringIO(text), delimiter=dialect.delimiter, skipinitialspace=True, strict=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise UnmaskError(f"cannot read {path} ({error}); save it as CSV UTF-8, the header on line 1") from error
    if len(rows) < 2:
        raise UnmaskError(f"{path} has no rows under its header")
    width = len(rows[0][1])
    for line, row in rows:
        if any(row[width:]):
            raise UnmaskError(
                f"line {line} of {path} has more cells than its header; put quotes round text with commas"
            )
    return [(row + [""] * width)[:width] for _, row in rows]


def _naming_column(
    path: Path, header: list[str], cells_of: list[list[str]], matches: list[list[str | None]], example: str
) -> int:
    """Where pictures are numbered, row numbers and ages fit them too, so a suffix or a header counts first."""
    counts = [len(set(pictures) - {None}) for pictures in matches]
    signs = [
        (any(map(has_image_suffix, cells)), is_name_header(column), column.casefold() == "id")
        for column, cells in zip(header, cells_of, strict=True)
    ]
    fitting = sorted((i for i, count in enumerate(counts) if count), key=lambda i: (signs[i], counts[i]), reverse=True)
    # If a table lists files, but none of ours, a bare number that fits is a coincidence.
    if not fitting or (not any(signs[fitting[0]]) and any(suffix for suffix, _, _ in signs)):
        raise UnmaskError(f"no column of {path} names the pictures; expected names such as '{example}'")
    best, *others = fitting
    for other in others:
        if signs[other] == signs[best] and 2 * counts[other] > counts[best] and matches[other] != matches[best]:
            first, second = sorted((best + 1, other + 1))
            raise UnmaskError(
                f"columns {first} and {second} of {path} could both name the pictures; head only the right one `file`"
            )
    return best


def _number(cell: str) -> float | None:
    """With a decimal point or comma; `1,234` could be either kind of number, so it stays text."""
    try:
        return float(cell if re.search(r"^[1-9]\d{0,2},\d{3}$", cell) else cell.replace(",", "."))
    except ValueError:
        return None


def _without_missing(cells: list[str]) -> list[str]:
    """Among numbers, `NA` is a missing value. Among words it may be North America."""
    blanked = ["" if cell.casefold() in MISSING else cell for cell in cells]
    return blanked if all(_number(cell) is not None for cell in blanked if cell) else cells


def _one_spelling(cells: list[str]) -> list[str]:
    """`North` and `north`, or `40` and `40.0`, are one group, under the first spelling. `3.1` and `3.10` are two."""

    def meaning(cell: str) -> str | float:
        if (number := _number(cell)) is None:
            return cell.casefold()
        return number if number.is_integer() else cell.replace(",", ".")

    spellings: dict[str | float, str] = {}
    return [spellings.setdefault(meaning(cell), cell) for cell in cells]


def _quartiles_if_numeric(cells: dict[str, str]) -> dict[str, str]:
    values = np.array([_number(cell) for cell in cells.values()], float)  # text becomes NaN
    if len(set(values)) <= _MAX_GROUPS or not np.isfinite(values).all():
        return cells
    quartiles = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
    labels = {
        q: f"Q{q + 1}: {values[quartiles == q].min():g} to {values[quartiles == q].max():g}" for q in set(quartiles)
    }
    return {picture: labels[quartile] for picture, quartile in zip(cells, quartiles, strict=True)}
