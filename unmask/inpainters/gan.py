"""The two-stage generator, or its coarse stage alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from unmask.devices import Runtime
from unmask.inpainters.base import Inpainter
from unmask.io.stored import SHIPPED
from unmask.networks.generator import Generator


class GanInpainter(Inpainter):
    def __init__(self, weights: str | Path | None = None, refine: bool = True, shipped: str = "gan") -> None:
        self.weights, self.refine = weights or SHIPPED / shipped, refine
        self.generator = Generator.from_pretrained(self.weights)
        self.size, self.trained_against = self.generator.size, self.generator.config["trained_against"]

    def models(self) -> dict[str, Any]:
        return {"weights": Generator.from_pretrained(self.weights)}

    def prepare(self, runtime: Runtime) -> None:
        self.runtime = runtime
        runtime.prepare(self.generator)

    def __call__(self, images: Tensor, holes: Tensor, seeds: Sequence[int]) -> Tensor:
        with self.runtime.inference():
            return self.generator(images, holes, self.refine)[1]
