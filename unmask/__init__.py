"""Remove face masks from photos: `Unmasker.from_pretrained()(image).image`.

An unmasked face is a guess, never evidence of who someone is.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unmask import metrics
    from unmask.dataset import MaskedPairs
    from unmask.errors import UnmaskError
    from unmask.inpainters import Inpainter
    from unmask.pipeline import Result, Unmasker

__all__ = ["Inpainter", "MaskedPairs", "Result", "UnmaskError", "Unmasker", "metrics"]
_HOMES = {
    "Inpainter": "inpainters",
    "MaskedPairs": "dataset",
    "Result": "pipeline",
    "UnmaskError": "errors",
    "Unmasker": "pipeline",
}


def __dir__() -> list[str]:
    """For a notebook's completion."""
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `unmask --help` does not wait for torch."""
    if name == "metrics":
        return importlib.import_module("unmask.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'unmask' has no attribute {name!r}")
    return getattr(importlib.import_module(f"unmask.{_HOMES[name]}"), name)
