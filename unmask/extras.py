"""Optional packages, whose absence gives the command that installs them."""

from __future__ import annotations

import importlib
import importlib.util
from pathlib import Path
from types import ModuleType

from unmask.errors import UnmaskError


def require(module: str, extra: str) -> ModuleType:
    package_folder(module, extra)
    return importlib.import_module(module)


def package_folder(module: str, extra: str) -> Path:
    """Where a package is installed, without importing it."""
    spec = importlib.util.find_spec(module)
    if spec is None or spec.origin is None:
        raise UnmaskError(f'this needs {module}: in the unmask checkout, run pip install ".[{extra}]"')
    return Path(spec.origin).parent
