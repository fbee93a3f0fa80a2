"""`method=diffusion`: a small prior decides the face, and the generator draws it at full size."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.inpainters.diffusion import DiffusionInpainter, draw_noise
from unmask.networks.coarse import Draft
from unmask.networks.generator import Generator

ADDED_FRACTION = 0.5  # of the noise that the generator is told of; given all, it reads crooked mouths into it


class FinishedDiffusion(DiffusionInpainter):
    def __init__(self, draft_noise: float, generator_weights: str | Path | None = None, **options: Any) -> None:
        """The generator sees the sample under `draft_noise`, so it keeps its shapes and not its flaws.

        At 0, or with a prior as large as the generator, the sample itself is the result.
        """
        super().__init__(**options)
        if not 0 <= draft_noise < float("inf"):
            raise UnmaskError(f"method.draft_noise must be 0 or more, not {draft_noise}")
        self.draft_noise, self.generator = draft_noise, Generator.from_pretrained(generator_weights)
        self.generator_weights = generator_weights
        self.finishes = draft_noise > 0 and self.size < self.generator.size
        if self.finishes and self.generator.from_draft is None:
            raise UnmaskError("the generator was not trained on drafts; name another, or pass method.draft_noise=0")
        if self.finishes:
            self.size, self.trained_against = self.generator.size, self.generator.config["trained_against"]

    def models(self) -> dict[str, Any]:
        return super().models() | {"generator_weights": Generator.from_pretrained(self.generator_weights)}

    def prepare(self, runtime: Runtime) -> None:
        super().prepare(runtime)
        runtime.prepare(self.generator)

    def sample(self, images: Tensor, holes: Tensor, generators: Sequence[torch.Generator]) -> Tensor:
        if not self.finishes:
            return super().sample(images, holes, generators)
        small_holes = F.adaptive_max_pool2d(holes, self.prior.size)
        small = F.adaptive_avg_pool2d(images, self.prior.size) * (1 - small_holes)
        face = F.interpolate(super().sample(small, small_holes, generators), self.size // 2, mode="bilinear")
        noisy = face + ADDED_FRACTION * self.draft_noise * draw_noise(generators, self.size // 2)
        return self.generator.fill(images, holes, Draft(noisy, noisy.new_full((len(noisy),), self.draft_noise)))
