"""An output folder has one owner and one run, and a run deletes or replaces only files that a run of ours wrote.

    with claim(folder, "train", overwrite, resume, writes=["config.yaml", "checkpoints/step-*.pt"]) as output:
        ...  # load and check everything; a failure here leaves the earlier run whole
        if output.resuming and (changed := changed_settings(stored, current)):
            raise UnmaskError(...)
        output.start()  # deletes the earlier run, unless resuming
        ...  # write

While a folder is claimed, whatever goes into it through `atomic_write` (so `write_png`, `save_pretrained` and the like)
is recorded, may be written again, and never replaces a file that is not on the record. Call `record` before writing
a file in any other way, and delete with `remove`. Half-written files are swept by `start`. Runs of 0.3.0, which kept
no record, are recognised. Under a launcher, every process calls `claim` and `start`.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from unmask.errors import UnmaskError
from unmask.io.ledger import HOME, OPEN, Ledger, ledger_for, partial_path, refuse_existing
from unmask.parallel import Shards


@dataclass(frozen=True)
class Output:
    folder: Path
    resuming: bool  # resume was asked for, and the folder holds a run
    ledger: Ledger

    def start(self, fresh: bool | None = None, inputs: Iterable[Path] = ()) -> None:
        """Take the folder over. A `fresh` start, the default unless resuming, deletes the earlier run.

        It is refused if that would delete any of `inputs`, the files and folders that this run is yet to read.
        """
        shards = Shards()
        shards.gather(None)  # no list is read while it grows
        shards.on_main(lambda: self._start(not self.resuming if fresh is None else fresh, inputs))
        if not shards.is_main:
            self.ledger.read()
        shards.gather(None)

    def files(self) -> list[Path]:
        """Those on the record, relative to the folder."""
        root = self.ledger.name(self.folder)
        return [path.relative_to(root) for name in self.ledger.names if (path := Path(name)).is_relative_to(root)]

    def _start(self, fresh: bool, inputs: Iterable[Path]) -> None:
        ledger = self.ledger
        ledger.read()
        earlier = [self._absolute / file for file in self.files()]
        if fresh and earlier:
            self._refuse_losing(inputs)
        for path in earlier:
            delete(partial_path(path), self._absolute)
        ledger.rewrite()  # so that a run of 0.3.0 is still known if deleting is cut short
        for path in earlier:
            if fresh or path.name.startswith(".partial-"):
                delete(path, self._absolute)
        ledger.rewrite()

    def _refuse_losing(self, inputs: Iterable[Path]) -> None:
        root = self.folder.resolve()
        doomed = {root / part for file in self.files() for part in (file, *file.parents)}
        for path in inputs:
            if Path(os.path.realpath(path)) in doomed:
                raise UnmaskError(f"{path} is part of the run that would be overwritten; name another output=")

    @property
    def _absolute(self) -> Path:
        return self.ledger.folder / self.ledger.name(self.folder)


@contextmanager
def claim(
    folder: Path, command: str, overwrite: bool = False, resume: bool = False, writes: Iterable[str] = ()
) -> Iterator[Output]:
    """Lock an output folder for `command`, changing nothing in it until `start`.

    Refused are a busy folder, another command's, one that holds anything without `overwrite` or `resume`, and one where
    someone else's file matches a pattern in `writes`. A claim within a claimed folder is a part of that run.
    """
    folder, shards = Path(folder), Shards()
    if outer := ledger_for(folder):
        yield Output(folder, resume, outer)
        return
    ledger = Ledger(folder, command, shards.rank)

    def take() -> bool:
        stack.enter_context(_locked(folder, ledger))
        owner = ledger.read()
        if owner not in (None, command):
            raise UnmaskError(f"the output folder {folder} belongs to `unmask {owner}`; name another")
        for path in (path for pattern in writes for path in folder.glob(pattern)):
            if ledger.name(path) not in ledger.names:
                refuse_existing(path)
        if not (overwrite or resume) and any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise UnmaskError(f"the output folder {folder} is not empty; name another, or pass overwrite=true")
        return resume and owner is not None

    with ExitStack() as stack:
        resuming = shards.on_main(take)
        OPEN.append(ledger)
        stack.callback(OPEN.remove, ledger)
        yield Output(folder, resuming, ledger)
        if shards.is_main and ledger.owner_file.exists():
            ledger.read()
            ledger.rewrite()


def require_writable(folder: Path) -> None:
    """Make the folder if need be."""
    if folder.exists() and not folder.is_dir():
        raise UnmaskError(f"the output {folder} is a file; name a folder")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise UnmaskError(f"the output folder {folder} is read-only")


def record(path: Path) -> Path:
    """Call before writing `path` other than through `atomic_write`, as when appending to it."""
    if ledger := ledger_for(path):
        ledger.add(path)
    return path


def remove(path: Path) -> None:
    """Delete a file. In a claimed folder, one that is not on the record stays."""
    if (ledger := ledger_for(path)) is None:
        path.unlink(missing_ok=True)
    elif (name := ledger.name(path)) in ledger.names:
        delete(ledger.folder / name, ledger.folder)


def delete(path: Path, root: Path) -> None:
    """Delete a file known to be ours, and the folders below `root` that this leaves empty."""
    if os.path.isfile(path):  # noqa: PTH113 (false for an impossible name)
        path.unlink()
        with suppress(OSError):
            for parent in path.relative_to(root).parents[:-1]:
                (root / parent).rmdir()


def changed_settings(before: Mapping[str, Any], now: Mapping[str, Any], incidental: Iterable[str] = ()) -> list[str]:
    """What differs between a stored run's settings and this run's, each as "trainer.lr was 0.1, is 0.2".

    Both may be nested or flat. For a key that is newer than the run, put its old meaning under `before`.
    """
    old, new = (flatten(json.loads(json.dumps(settings))) for settings in (before, now))
    keys = [key for key in new | old if key not in set(incidental)]
    changed = [key for key in keys if _meaning(key, old.get(key)) != _meaning(key, new.get(key))]
    return [f"{key} was {old.get(key)}, is {new.get(key)}" for key in changed]


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def _meaning(key: str, value: Any) -> Any:
    """A class of ours is the same in whichever module a release keeps it."""
    is_ours = key.endswith("_target_") and str(value).startswith("unmask.")
    return ("unmask", value.rpartition(".")[2]) if is_ours else value


@contextmanager
def _locked(folder: Path, ledger: Ledger) -> Iterator[None]:
    """The system drops the lock of a process that is killed."""
    require_writable(folder)
    (folder / HOME).mkdir(exist_ok=True)
    try:
        lock = FileLock(folder / HOME / "lock").acquire(blocking=False)
    except Timeout:
        raise UnmaskError(f"another run is writing to {folder}; wait for it, or name another output=") from None
    with lock:
        try:
            yield
        finally:
            if not ledger.owner_file.exists():  # it never started
                shutil.rmtree(folder / HOME, ignore_errors=True)
