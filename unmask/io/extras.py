"""Optional packages, whose absence gives the command that installs them."""

import importlib
import importlib.metadata
import importlib.util
import shlex
import sysconfig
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
        raise UnmaskError(f"this needs {module}: {_remedy(extra) if extra else 'install unmask again'}")
    return Path(spec.origin).parent


def _remedy(extra: str) -> str:
    """Names the extra's own packages, since `unmask[extra]` would fetch whatever an index has under our name."""
    from packaging.requirements import Requirement

    declared = map(Requirement, importlib.metadata.requires("unmask") or [])
    packages = [
        f"{package.name}{package.specifier}"
        for package in declared
        if package.marker and package.marker.evaluate({"extra": extra}) and not package.marker.evaluate()
    ]
    if not packages:
        return f"it has no build for Python {sysconfig.get_python_version()}, so use an earlier one"
    return f"run pip install {shlex.join(packages)}"
