"""Optional packages, whose absence gives the command that installs them."""

import importlib
import importlib.metadata
import importlib.util
import shlex
from pathlib import Path
from types import ModuleType

from unmask.errors import UnmaskError


def require(module: str, extra: str) -> ModuleType:
    package_folder(module, extra)
    return importlib.import_module(module)


def package_folder(module: str, extra: str | None = None) -> Path:
    """Where a package is installed, without importing it."""
    spec = importlib.util.find_spec(module)
    if spec is None or spec.origin is None:
        remedy = f"run pip install {shlex.join(_requirements(extra))}" if extra else "install unmask again"
        raise UnmaskError(f"this needs {module}: {remedy}")
    return Path(spec.origin).parent


def _requirements(extra: str) -> list[str]:
    """The extra's own packages, since `unmask[extra]` would fetch whatever an index has under our name."""
    lines = (line.partition(";") for line in importlib.metadata.requires("unmask") or [])
    return [requirement for requirement, _, marker in lines if marker.replace("'", '"').endswith(f'"{extra}"')]
