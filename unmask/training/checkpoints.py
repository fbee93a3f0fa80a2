"""Checkpoints that a kill, a full disk or a NaN cannot spoil."""

import io
import logging
import os
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

from unmask.errors import UnmaskError
from unmask.io.files import atomic_write
from unmask.io.ownership import remove
from unmask.training.migrations import upgrade

FORMAT = 2
log = logging.getLogger(__name__)


class Checkpoints:
    def __init__(self, folder: Path, keep: int = 1) -> None:
        self.folder, self.keep = folder, keep

    def save(self, state: dict[str, Any], step: int, best: bool) -> None:
        """Older checkpoints go only once the new one is safely on disk."""
        content = io.BytesIO()
        torch.save({"format": FORMAT, **state}, content)
        latest = f"step-{step:09d}.pt"
        for name in ["best.pt"] * best + [latest]:
            with atomic_write(self.folder / name) as temporary, temporary.open("wb") as file:
                file.write(content.getbuffer())
                file.flush()
                os.fsync(file.fileno())
        # A later number can only be a cut file that resuming passed over.
        stale = [path for path in self._newest_first() if path.name <= latest][self.keep :]
        for path in stale:
            remove(path)

    def load_latest(self) -> dict[str, Any] | None:
        """The newest whole checkpoint, or None before the first."""
        paths = self._newest_first()
        for path in paths:
            try:
                with zipfile.ZipFile(path) as archive:
                    if archive.testzip():
                        raise zipfile.BadZipFile("a checksum is wrong")
                state = torch.load(path, "cpu", weights_only=True)
            except zipfile.BadZipFile, RuntimeError, pickle.UnpicklingError, EOFError:
                log.warning("%s is cut or damaged; trying the checkpoint before it", path)
                continue
            if state["format"] > FORMAT:
                raise UnmaskError(f"{path} has format {state['format']}, which needs a newer unmask")
            return upgrade(state) if state["format"] == 1 else state
        if paths:
            raise UnmaskError(f"every checkpoint in {self.folder} is cut or damaged")
        return None

    def _newest_first(self) -> list[Path]:
        return sorted(self.folder.glob("step-*.pt"), reverse=True)
