"""Ways to fill a hole in a face. Each is named by a file in conf/method/, for the command line and Python alike."""

import inspect
import pkgutil
from typing import Any

import yaml

from unmask.errors import UnmaskError
from unmask.inpainters.base import Inpainter
from unmask.io.files import CONFIG_DIR

__all__ = ["Inpainter", "load_inpainter"]


def load_inpainter(method: str, **options: Any) -> Inpainter:
    """The named method, with any of its settings replaced."""
    files = {path.stem: path for path in sorted((CONFIG_DIR / "method").glob("*.yaml"))}
    if method not in files:
        raise UnmaskError(f"there is no method {method}; choose from {', '.join(files)}")
    settings = yaml.safe_load(files[method].read_bytes())
    # Hydra's `instantiate` is slow to import, and would run a `_target_` among a saved Unmasker's options.
    kind = pkgutil.resolve_name(settings.pop("_target_"))
    try:
        inspect.signature(kind).bind(**settings | options)
    except TypeError as error:
        raise UnmaskError(f"the method {method} {error}") from None
    return kind(**settings | options)
