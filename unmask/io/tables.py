"""What the tables that users write have in common: cells that name pictures, and cells that are missing."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from unmask.io.files import IMAGE_SUFFIXES, comparable, disk_name, read_text

log = logging.getLogger(__name__)

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "-", "?", "unknown"}


def read_table(path: Path) -> str:
    """The text, with Excel's `sep=;` line left blank so that line numbers hold."""
    return re.sub(r"^(\n*)sep=.\n", r"\1\n", read_text(path))


def is_name_header(cell: str) -> bool:
    """`file`, `File name`, `image_id`, `path` and the like."""
    letters = re.sub(r"[\W_]", "", cell.casefold())
    return bool(re.fullmatch(r"(file|image|img|photo|picture)(name|file|path|id)?|name|path", letters))


def has_image_suffix(cell: str) -> bool:
    return PurePosixPath(cell).suffix.lower() in IMAGE_SUFFIXES


class PictureNames:
    """Pictures, named as `find_images` does, to be found by the cells of a table."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {comparable(name): name for name in names}
        self._by_stem: dict[str, list[tuple[list[str], str]]] = defaultdict(list)
        for name in self._exact.values():
            parts = _loose_parts(name)
            self._by_stem[parts[-1]].append((parts, name))

    def match(self, cells: Sequence[str]) -> list[str | None]:
        """Each cell's picture. Case, leading zeros and outer folders may differ, if nothing else fits either side."""
        exact = [self._exactly(cell) for cell in cells]
        taken = set(exact)
        loose = {cell: self._loosely(cell) for cell, name in zip(cells, exact, strict=True) if name is None}
        claims: dict[str | None, set[str]] = defaultdict(set)
        for cell, name in loose.items():
            claims[name].add(_stem(cell))
        sure = {cell: name for cell, name in loose.items() if name not in taken and len(claims[name]) == 1}
        return [name or sure.get(cell) for cell, name in zip(cells, exact, strict=True)]

    def _exactly(self, cell: str) -> str | None:
        return self._exact.get(_path(cell)) or self._exact.get(_stem(cell))

    def _loosely(self, cell: str) -> str | None:
        parts = _loose_parts(_stem(cell))
        fits = [
            name
            for known, name in self._by_stem.get(parts[-1], [])
            if known[-len(parts) :] == parts or parts[-len(known) :] == known
        ]
        return fits[0] if len(fits) == 1 else None


def warn_of(problem: str, names: Sequence[str]) -> None:
    if names:
        log.warning("%s: %s%s", problem, ", ".join(names[:10]), f" and {len(names) - 10:,} more" * (len(names) > 10))


def _path(cell: str) -> str:
    return str(PurePosixPath(comparable(cell).replace("\\", "/")))


def _stem(cell: str) -> str:
    return _path(cell).rpartition(".")[0] if has_image_suffix(cell) else _path(cell)


def _loose_parts(name: str) -> list[str]:
    """A spreadsheet saves 00796 as 796, and pandas may save it as 796.0."""
    return [re.sub(r"^0*(\d+)(\.0)?$", r"\1", part) for part in disk_name(name).split("/")]
