"""A generator or a baseline, or a generator's coarse stage alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame
from unmask.inpainters.base import Inpainter
from unmask.io.stored import SHIPPED
from unmask.networks.coarse import CoarseToFine, Draft
from unmask.networks.detail import DetailNetwork, halve
from unmask.networks.generator import Generator
from unmask.networks.layout_generator import LayoutGenerator
from unmask.networks.layouts import Expression

EXPRESSIONS = {"auto": None, "neutral": Expression.NEUTRAL, "smile": Expression.SMILE}
LARGE_FACE = 1.4  # the enlargement of a fill from which the detail network draws it


class GanInpainter(Inpainter):
    def __init__(
        self,
        weights: str | Path | None = None,
        refine: bool = True,
        shipped: str = "gan",
        detail: bool = False,
        detail_weights: str | Path | None = None,
    ) -> None:
        """With `detail`, a layout generator's fills of large faces go through the detail network."""
        self.weights, self.refine, self.detail_weights = weights or SHIPPED / shipped, refine, detail_weights
        self.generator: Any = Generator.from_pretrained(self.weights)
        if not refine and not isinstance(self.generator, CoarseToFine):
            raise UnmaskError(f"{self.weights} holds a baseline, which runs only whole; use method=gan")
        self.size, self.trained_against = self.generator.size, self.generator.config["trained_against"]
        self.draws_layouts = refine and isinstance(self.generator, LayoutGenerator)
        self.expression: Expression | None = None
        network = DetailNetwork.from_pretrained(detail_weights) if detail and self.draws_layouts else None
        self.detail = network if network and network.size == 2 * self.size else None
        if detail_weights and not self.detail:
            raise UnmaskError("method.detail_weights needs method.detail=true and a layout generator of half its size")

    def models(self) -> dict[str, Any]:
        detail = {"detail_weights": DetailNetwork.from_pretrained(self.detail_weights)} if self.detail else {}
        return {"weights": Generator.from_pretrained(self.weights)} | detail

    def prepare(self, runtime: Runtime) -> None:
        self.runtime = runtime
        for network in filter(None, (self.generator, self.detail)):
            runtime.prepare(network)

    def set_expression(self, expression: str) -> None:
        if not self.draws_layouts:
            return super().set_expression(expression)
        if expression not in EXPRESSIONS:
            raise UnmaskError(f"expression must be auto, neutral or smile, not {expression}")
        self.expression = EXPRESSIONS[expression]

    def size_for(self, frame: Frame) -> int:
        return self.detail.size if self.detail and frame.side > LARGE_FACE * self.size else self.size

    def __call__(self, images: Tensor, holes: Tensor, seeds: Sequence[int]) -> Tensor:
        with self.runtime.inference():
            return self.draw(images, holes)

    def draw(self, images: Tensor, holes: Tensor, draft: Draft | None = None) -> Tensor:
        if self.detail and images.shape[-1] == self.detail.size:
            return self.detail(images, holes, self._fill(*halve(images, holes), draft))
        return self._fill(images, holes, draft)

    def _fill(self, images: Tensor, holes: Tensor, draft: Draft | None) -> Tensor:
        if self.draws_layouts:
            return self.generator.fill(images, holes, draft, self.expression)
        if draft:
            return self.generator.fill(images, holes, draft)
        return self.generator.fill(images, holes) if self.refine else self.generator.coarse_fill(images, holes)
