"""The record of the files that a run has written in its output folder. `ownership` is its interface."""

import hashlib
import json
import os
import threading
from collections.abc import Iterable
from pathlib import Path, PurePath

from unmask.errors import UnmaskError
from unmask.io.results import read_records
from unmask.io.unrecorded import unrecorded_runs

HOME = ".unmask"  # holds owner.json, a list of files for each process, and the lock
FORMAT = 1


class Ledger:
    """A file is listed before it is written, so that a kill leaves nothing unlisted."""

    def __init__(self, folder: Path, command: str = "", rank: int = 0) -> None:
        self.command = command
        self.folder, self.names = Path(os.path.abspath(folder)), set[str]()  # noqa: PTH100 (links stay as named)
        self.owner_file = self.folder / HOME / "owner.json"
        self._list, self._lock = self.folder / HOME / f"files-{rank}.jsonl", threading.Lock()

    def read(self) -> str | None:
        """Load the names, and give the command that wrote them. Of several unrecorded runs, this command's counts."""
        if not self.owner_file.exists():
            runs = unrecorded_runs(self.folder)
            owner = self.command if self.command in runs else next(iter(runs), None)
            self.names = {self.name(path) for path in runs[owner]} if owner else set()
            return owner
        try:
            description = json.loads(self.owner_file.read_bytes())
            if description["format"] > FORMAT:
                raise UnmaskError(f"{self.folder} has format {description['format']}, which needs a newer unmask")
            names = [record["file"] for path in self._lists() for record in read_records(path)]
            self.names = {name for name in names if not PurePath(name).anchor and ".." not in PurePath(name).parts}
            return description["command"]
        except (ValueError, KeyError, TypeError) as error:
            raise UnmaskError(f"the record in {self.owner_file.parent} is damaged") from error

    def rewrite(self) -> None:
        """Replace every process's list by one, of the names held now whose files exist."""
        self.names = {name for name in self.names if os.path.lexists(self.folder / name)}
        _replace(self._list, map(_line, sorted(self.names)))
        for path in set(self._lists()) - {self._list}:
            path.unlink()
        _replace(self.owner_file, [json.dumps({"format": FORMAT, "command": self.command}) + "\n"])

    def add(self, path: Path) -> None:
        """List a file that is about to be written, unless someone else's is in its place."""
        with self._lock:
            if (name := self.name(path)) not in self.names:
                refuse_existing(path)
                with self._list.open("a") as file:
                    file.write(_line(name))
                self.names.add(name)

    def name(self, path: Path) -> str:
        return Path(os.path.abspath(path)).relative_to(self.folder).as_posix()  # noqa: PTH100

    def _lists(self) -> list[Path]:
        return list(self._list.parent.glob("files-*.jsonl"))


OPEN: list[Ledger] = []  # of the folders that this process has claimed


def ledger_for(path: Path) -> Ledger | None:
    """The ledger of the claimed folder that `path` lies in."""
    return next((x for x in OPEN if Path(os.path.abspath(path)).is_relative_to(x.folder)), None)  # noqa: PTH100


def partial_path(path: Path) -> Path:
    """Where a listed file is written until it is whole. The name follows from the file's, so it needs no listing."""
    return path.with_name(f".partial-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:32]}{path.suffix}")


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise UnmaskError(f"{path} is in the way, and unmask has no record of writing it; move it away")


def _line(name: str) -> str:
    return json.dumps({"file": name}) + "\n"


def _replace(path: Path, lines: Iterable[str]) -> None:
    partial_path(path).write_text("".join(lines))
    partial_path(path).replace(path)
