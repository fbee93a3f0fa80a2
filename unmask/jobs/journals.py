"""While a job runs, each process adds its lines to a hidden journal; at the end they become results.jsonl."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from unmask.io.files import atomic_write
from unmask.io.ownership import record, remove
from unmask.io.results import RESULTS, Record, read_records

EARLIER = ".results-earlier.jsonl"
PATTERNS = (RESULTS, ".results-*.jsonl")


def open_journal(output: Path, rank: int = 0) -> TextIO:
    return record(output / f".results-{rank}.jsonl").open("a", buffering=1)


def journal_paths(output: Path) -> list[Path]:
    """The oldest first."""
    paths = (path for pattern in PATTERNS for path in output.glob(pattern))
    return sorted(paths, key=lambda path: path.name not in (RESULTS, EARLIER))


def read_journals(output: Path) -> dict[str, str]:
    """Each name's latest line, as text, which takes a tenth of the memory."""
    return {x["name"]: json.dumps(x) for path in journal_paths(output) for x in read_records(path)}


def merge_journals(output: Path, names: Sequence[str] | None = None, finished: bool = False) -> None:
    """Fold the lines of `names`, or all, into one file. It is hidden unless `finished`, so no half run looks whole."""
    lines, target = read_journals(output), output / (RESULTS if finished else EARLIER)
    with atomic_write(target) as temporary, temporary.open("w") as file:
        file.writelines(lines[name] + "\n" for name in (lines if names is None else names))
    for path in set(journal_paths(output)) - {target}:
        remove(path)


def write_line(journal: TextIO, line: Record) -> None:
    journal.write(json.dumps(line) + "\n")
