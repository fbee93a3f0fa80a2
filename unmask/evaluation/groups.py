"""Groups for a breakdown, as `{column: {picture: group}}`: from `unmask synth`'s log or a user's CSV."""

import csv
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from unmask.errors import UnmaskError
from unmask.io.files import IMAGE_SUFFIXES, comparable, read_text

Groups = dict[str, dict[str, str]]

_MAX_GROUPS = 12
_DELIMITERS = ",;\t|"


def read_synth_groups(log: Path) -> Groups:
    """Mask type, wear and head turn of each picture's first masked face; empty if the log is another command's."""
    groups: Groups = {}
    try:
        records = [json.loads(line) for line in read_text(log).split("\n") if line.strip()]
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
    known = set(names)
    pictures = max(
        ([_picture_name(row[i], known) for row in rows] for i in range(len(header))),
        key=lambda column: len(known.intersection(column)),
    )
    if not known.intersection(pictures):
        raise UnmaskError(f"no column of {path} names the pictures; expected names such as '{names[0]}'")
    table: Groups = {}
    for index, column in enumerate(header):
        cells = _one_spelling([row[index] for row in rows])
        if any(cells) and [_picture_name(row[index], known) for row in rows] != pictures:
            if not column and index:  # the first may be a table's row numbers
                raise UnmaskError(f"column {index + 1} of {path} has no name; the header must be line 1 alone")
            if not column:
                continue
            table[column] = {}
            for picture, cell in zip(pictures, cells, strict=True):
                if cell and picture in known and table[column].setdefault(picture, cell) != cell:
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
        text = re.sub(r"^sep=.\n", "", read_text(path).lstrip("\n"))  # Excel's hint
        dialect = csv.Sniffer().sniff(text.partition("\n")[0], _DELIMITERS)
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


def _picture_name(cell: str, known: set[str]) -> str:
    name = comparable(cell)
    if name in known:
        return name
    path = PurePosixPath(name.replace("\\", "/"))
    return str(path.with_suffix("") if path.suffix.lower() in IMAGE_SUFFIXES and str(path) not in known else path)


def _number(cell: str) -> float:
    """With a decimal point or comma; `1,234` could be either kind of number, so it stays text."""
    return float(cell if re.search(r"^[1-9]\d{0,2},\d{3}$", cell) else cell.replace(",", "."))


def _one_spelling(cells: list[str]) -> list[str]:
    """`North` and `north`, or `40` and `40.0`, are one group, under the spelling that comes first."""

    def meaning(cell: str) -> str:
        try:
            return repr(_number(cell))
        except ValueError:
            return cell.casefold()

    spellings: dict[str, str] = {}
    return [spellings.setdefault(meaning(cell), cell) for cell in cells]


def _quartiles_if_numeric(cells: dict[str, str]) -> dict[str, str]:
    try:
        values = np.array([_number(cell) for cell in cells.values()])
    except ValueError:
        return cells
    if len(set(values)) <= _MAX_GROUPS or not np.isfinite(values).all():
        return cells
    quartiles = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
    labels = {
        q: f"Q{q + 1}: {values[quartiles == q].min():g} to {values[quartiles == q].max():g}" for q in set(quartiles)
    }
    return {picture: labels[quartile] for picture, quartile in zip(cells, quartiles, strict=True)}
