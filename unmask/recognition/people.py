"""A labelled set: a folder per person with LFW's, MFR2's or CFP's lists, or an InsightFace .bin file."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from unmask.errors import UnmaskError
from unmask.io.files import comparable, find_images
from unmask.io.tables import MISSING, read_table
from unmask.io.verification_bin import read_verification_bin
from unmask.recognition.cfp import POSES, default_split, read_cfp_pairs

_BARE = re.compile(r"(no|not|non|un|without)(wearing)?a?(face)?mask(ed)?|none|bare(face)?|maskless")
_YES, _NO = {"1", "1.0", "true", "t", "yes", "y"}, {"0", "0.0", "false", "f", "no", "n", "without"}
MOST_PAIRS = 50_000  # of each kind, when no pair file chooses them


@dataclass(frozen=True)
class People:
    names: list[str]
    paths: Sequence[Path | bytes]  # the file, or its content if the set is packed
    person: np.ndarray  # a number for each photo
    pairs: np.ndarray  # (P, 2) photo numbers: reference, probe
    mask_types: list[str | None] | None  # from a label file; None for a bare photo
    packed: bool = False  # aligned ArcFace chips, with no names: two of its people may be one


def read_people(root: Path, pairs: Path | None = None, labels: Path | None = None, seed: int = 0) -> People:
    """With a pair file, only the photos that it names. Without, every pair of photos, up to `MOST_PAIRS`."""
    if root.is_file():
        if pairs or labels:
            raise UnmaskError(f"{root} holds its own pairs, and takes neither pairs= nor labels=")
        return _read_packed(root)
    photos, pairs = find_images(root), pairs or default_split(root)
    if stray := [path.name for name, path in photos.items() if "/" not in name]:
        raise UnmaskError(f"{root} must hold a folder for each person, but {stray[0]} is in none")
    numbered = _Numbered(root, photos)
    chosen = None
    if pairs:
        chosen = list(read_cfp_pairs(pairs, photos, root) if pairs.is_dir() else _read_pairs(pairs, numbered))
    names = list(photos) if chosen is None else sorted({name for pair in chosen for name in pair})
    folders, person = np.unique([_person_folder(name) for name in names], return_inverse=True)
    if len(folders) < 2:
        raise UnmaskError(
            f"{pairs or root} has {'only one person' if names else 'no pairs'}, so there are no impostors"
        )
    place = {name: index for index, name in enumerate(names)}
    numbers = _all_pairs(person, seed) if chosen is None else np.array([[place[a], place[b]] for a, b in chosen])
    _require_both_kinds(np.equal(*person[numbers].T), pairs or root)
    mask_types = None
    if labels := labels or next(iter(sorted(root.glob("*_labels.txt"))), None):
        given = dict(_read_labels(labels, numbered))
        if unlabelled := [name for name in names if name not in given]:
            raise UnmaskError(f"{labels} has no line for {unlabelled[0]} ({len(unlabelled)} such photos)")
        mask_types = [given[name] for name in names]
    return People(names, [photos[name] for name in names], person, numbers, mask_types)


def _person_folder(name: str) -> str:
    folder = name.rpartition("/")[0]
    outer, _, inner = folder.rpartition("/")
    return outer if outer and inner.casefold() in POSES else folder


def _require_both_kinds(genuine: np.ndarray, source: Path) -> None:
    if genuine.all() or not genuine.any():
        lack = "impostors (pairs of different people)" if genuine.all() else "person with two photos"
        raise UnmaskError(f"{source} has no {lack}")


def _read_packed(path: Path) -> People:
    """A picture is named by its first place in the file, and a person is whatever genuine pairs join."""
    pictures, genuine = read_verification_bin(path)
    _require_both_kinds(genuine, path)
    first: dict[bytes, int] = {}
    places = np.array([first.setdefault(picture, place) for place, picture in enumerate(pictures)]).reshape(-1, 2)
    links = coo_array((np.ones(genuine.sum()), tuple(places[genuine].T)), (len(pictures),) * 2)
    person = connected_components(links, directed=False)[1]
    # Published sets have a few wrong flags. They stand, so an impostor whom others join to its partner is set apart.
    for pair in np.flatnonzero(~genuine & np.equal(*person[places].T)):
        places[pair, 1], person = len(pictures), np.append(person, person.max() + 1)
        pictures.append(pictures[2 * pair + 1])
    used, pairs = np.unique(places, return_inverse=True)
    person = np.unique(person[used], return_inverse=True)[1]
    return People([str(x) for x in used], [pictures[x] for x in used], person, pairs.reshape(-1, 2), None, packed=True)


class _Numbered:
    """Photos by person and by the number that ends their name, as in Ada_Byron/Ada_Byron_0003.jpg."""

    def __init__(self, root: Path, photos: dict[str, Path]) -> None:
        self.root, self.names = root, dict[tuple[str, int], list[str]]()
        for name, path in photos.items():
            if number := re.search(r"\d+$", path.stem):
                self.names.setdefault((comparable(path.parent.name), int(number[0])), []).append(name)

    def find(self, person: str, number: str, where: str) -> str:
        found = self.names.get((comparable(person), int(number)), [])
        if len(found) != 1:
            problem = f"could be {' or '.join(found)}" if found else f"is not in {self.root}"
            raise UnmaskError(f"{where} names photo {number} of {person}, which {problem}")
        return found[0]


class _Line(NamedTuple):
    where: str
    cells: list[str]
    separator: str
    header: list[str]


def _lines(path: Path) -> Iterator[_Line]:
    """A first line with no photo number in second place is a header."""
    lines = [(n, x.strip()) for n, x in enumerate(read_table(path).split("\n"), 1) if x.strip()[:1] not in ("", "#")]
    header: list[str] = []
    for number, line in lines:
        separator = next((mark for mark in "\t;|," if mark in line), " ")
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        cells = [cell.strip() for cell in cells if cell.strip()]
        if number == lines[0][0] and not (len(cells) > 2 and cells[1].isdecimal()):
            header = cells
        elif cells:
            yield _Line(f"line {number} of {path}", cells, separator, header)


def _read_pairs(path: Path, numbered: _Numbered) -> Iterator[tuple[str, str]]:
    for where, cells, *_ in _lines(path):
        cells = [*cells[:2], cells[0], cells[2]] if len(cells) == 3 else cells
        if len(cells) != 4 or not (cells[1] + cells[3]).isdecimal():
            raise UnmaskError(f"{where} should be `name 1 2` or `name 1 other_name 2`")
        pair = numbered.find(cells[0], cells[1], where), numbered.find(cells[2], cells[3], where)
        if pair[0] == pair[1]:
            raise UnmaskError(f"{where} pairs a photo with itself; the reference must be another photo")
        yield pair


def _read_labels(path: Path, numbered: _Numbered) -> Iterator[tuple[str, str | None]]:
    """A label is a kind of mask, words for none, or a yes or no to the header's question."""
    labels = set()
    for where, cells, separator, header in _lines(path):
        if len(cells) < 3 or not cells[1].isdecimal() or cells[2].casefold() in MISSING - {"unknown"}:
            raise UnmaskError(f"{where} should be `name, 1, mask_type` or `name, 1, no-mask`")
        label = " ".join(cells[2:]) if separator == " " and len(header) <= 3 else cells[2]
        labels.add(label)
        if "0" in labels and any(other.isdecimal() and int(other) > 1 for other in labels):
            raise UnmaskError(f"{where}: among numbered kinds, 0 may or may not be a mask; write `no-mask` or a word")
        if label.casefold() in _YES | _NO:
            asks_if_bare = len(header) > 2 and _says_bare(header[2].casefold().removeprefix("is"))
            kind = "masked" if (label.casefold() in _YES) != asks_if_bare else None
        else:
            kind = None if _says_bare(label) else label
        yield numbered.find(cells[0], cells[1], where), kind


def _says_bare(label: str) -> bool:
    """`no-mask`, `Not masked` and the like, whatever words follow."""
    return any(map(_BARE.fullmatch, itertools.accumulate(re.findall(r"[^\W_]+", label.casefold()))))


def _all_pairs(person: np.ndarray, seed: int) -> np.ndarray:
    """Shuffled, so that each fold holds many people, and neither side is always the earlier photo."""
    rng, count = np.random.default_rng(seed), len(person)
    order = np.argsort(person, kind="stable")
    ends = np.searchsorted(person[order], person[order], "right")
    parts = []
    # In that order, a photo's genuine partners follow it up to its person's end, and its impostors come after.
    for first, last in ((np.arange(count) + 1, ends), (ends, np.full(count, count))):
        starts = np.r_[0, np.cumsum(last - first)]
        picks = rng.choice(starts[-1], min(starts[-1], MOST_PAIRS), replace=False)
        photo = np.searchsorted(starts, picks, "right") - 1
        parts.append(order[np.column_stack([photo, first[photo] + picks - starts[photo]])])
    return rng.permuted(np.vstack(parts), axis=1)
