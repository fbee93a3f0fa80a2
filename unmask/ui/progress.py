"""How far the work has come, for another thread to read; and that thread's way to stop it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from torch import nn

from unmask.inpainters import Inpainter


class Cancelled(Exception):
    pass


@dataclass
class Progress:
    text: str = "Working"
    fraction: float | None = None
    is_cancelled: bool = False

    def report(self, text: str, fraction: float | None = None) -> None:
        self.text, self.fraction = text, fraction
        if self.is_cancelled:
            raise Cancelled

    @contextmanager
    def following(self, text: str, fraction: float = 0, inpainter: Inpainter | None = None) -> Iterator[None]:
        """A step of the work, which takes this fraction of it.

        A sampler can spend minutes on one face, so every layer of every network looks whether to stop.
        """
        start, calls = self.fraction or 0, 0
        prior, expected = _prior_calls(inpainter)

        def before_layer(layer: nn.Module, _: object) -> None:
            nonlocal calls
            self.report(text, start + fraction * min(calls / expected, 1) if fraction else None)
            calls += layer is prior

        self.report(text, start if fraction else None)
        with nn.modules.module.register_module_forward_pre_hook(before_layer):
            yield
        self.fraction = start + fraction


def _prior_calls(inpainter: Any) -> tuple[nn.Module | None, int]:
    """A sampler's prior, and about how often one face calls it. Testing for the class would import diffusers."""
    if not all(hasattr(inpainter, name) for name in ("prior", "schedule", "options")):
        return None, 1
    return inpainter.prior, inpainter.schedule.calls * (1 + int(inpainter.options.get("gradient_steps", 0)))
