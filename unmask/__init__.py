"""Remove face masks from photos: `Unmasker.from_pretrained()(image).image`.

An unmasked face is a guess, never evidence of who someone is.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unmask.errors import UnmaskError
    from unmask.inpainters import Inpainter
    from unmask.pipeline import Result, Unmasker

__all__ = ["Inpainter", "Result", "UnmaskError", "Unmasker"]
_HOMES = {"Inpainter": "inpainters", "Result": "pipeline", "UnmaskError": "errors", "Unmasker": "pipeline"}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `unmask --help` does not wait for torch."""
    if name not in _HOMES:
        raise AttributeError(f"module 'unmask' has no attribute {name!r}")
    return getattr(importlib.import_module(f"unmask.{_HOMES[name]}"), name)
