"""The protocol of CFP (Sengupta et al. 2016): ten folds of numbered pairs, frontal to frontal or to profile."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from unmask.errors import UnmaskError
from unmask.io.files import disk_name, read_text

POSES = ("frontal", "profile")  # the folders inside a person's
FRONTAL_LIST, PROFILE_LIST = "Pair_list_F.txt", "Pair_list_P.txt"


def default_split(root: Path) -> Path | None:
    """Frontal to profile, if `root` is CFP as it is distributed."""
    split = root / "Protocol/Split/FP"
    return split if split.is_dir() else None


def read_cfp_pairs(split: Path, names: Iterable[str], root: Path) -> Iterator[tuple[str, str]]:
    """`split` is Protocol/Split/FP or FF, or one fold in it. The first of a pair is always frontal."""
    split = split.absolute()
    protocol = next((folder for folder in split.parents if (folder / FRONTAL_LIST).is_file()), None)
    kind = next((part.name for part in (split, split.parent) if part.name in ("FF", "FP")), None)
    folds = sorted(path.parent for path in split.rglob("same.txt")) if protocol and kind else []
    if protocol is None or not folds:
        raise UnmaskError(f"pairs= takes a file, or CFP's Protocol/Split/FP or FF, which {split} is not")
    photos = {_key(name): name for name in names}
    lists = [protocol / FRONTAL_LIST, protocol / (PROFILE_LIST if kind == "FP" else FRONTAL_LIST)]
    numbered = [{number: path for _, number, path in _rows(file)} for file in lists]

    def find(side: int, number: int, where: str) -> str:
        if (path := numbered[side].get(number)) is None:
            raise UnmaskError(f"{where} names photo {number}, which is not in {lists[side]}")
        if (name := photos.get(_key(path.rpartition(".")[0]))) is None:
            raise UnmaskError(f"{where} names {path}, which is not in {root}")
        return name

    for fold in folds:
        for file in ("same.txt", "diff.txt"):
            for where, first, second in _rows(fold / file):
                if not second.isdecimal():
                    raise UnmaskError(f"{where} should be two numbers, such as `1,4`")
                pair = find(0, first, where), find(1, int(second), where)
                if (_key(pair[0])[0] == _key(pair[1])[0]) != (file == "same.txt"):
                    raise UnmaskError(f"{where} pairs {pair[0]} with {pair[1]}, which does not fit {file}")
                yield pair


def _key(name: str) -> tuple[str, ...]:
    """Person, pose and photo, whatever folders they lie in."""
    return tuple(re.split(r"[/\\]", disk_name(name))[-3:])


def _rows(path: Path) -> Iterator[tuple[str, int, str]]:
    """Each line's place, its leading number and the rest."""
    if not path.is_file():
        raise UnmaskError(f"CFP's protocol lacks {path}")
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if row := re.fullmatch(r"\s*(\d+)[\s,;]+(.+?)[\s,;]*", line):
            yield f"line {number} of {path}", int(row[1]), row[2]
        elif line.strip():
            raise UnmaskError(f"line {number} of {path} should start with a photo's number")
