"""A small prior decides the face, and the generator draws it at its own size."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame
from unmask.inpainters.diffusion import DiffusionInpainter, draw_noise
from unmask.inpainters.diffusion.problem import shrink
from unmask.inpainters.gan import GanInpainter
from unmask.networks.blocks import fuse
from unmask.networks.coarse import Draft

ADDED_FRACTION = 0.5  # of the noise that the generator is told of; given all, it reads crooked mouths into it
LARGE_PRIOR = 256  # the size from which a prior's own pixels need no finishing


class FinishedDiffusion(DiffusionInpainter):
    def __init__(
        self,
        draft_noise: float,
        generator_weights: str | Path | None = None,
        detail: bool = False,
        detail_weights: str | Path | None = None,
        **options: Any,
    ) -> None:
        """The generator sees the sample under `draft_noise`, so it keeps its shapes and not its flaws.

        The sample itself is the result at 0, with a large prior, or with a crop that the generator does not know.
        """
        super().__init__(**options)
        if not 0 <= draft_noise < float("inf"):
            raise UnmaskError(f"method.draft_noise must be 0 or more, not {draft_noise}")
        self.draft_noise, self.gan = draft_noise, None
        if draft_noise and self.prior.size < LARGE_PRIOR and self.crop == "unmask":
            self.gan = GanInpainter(generator_weights, detail=detail, detail_weights=detail_weights)
            if getattr(self.gan.generator, "from_draft", None) is None:
                raise UnmaskError("the generator was not trained on drafts; name another, or pass method.draft_noise=0")
            self.size, self.trained_against = self.gan.size, self.gan.trained_against
            self.pixels = f"the generator's, after the sampler's {self.prior.size} px draw"

    def models(self) -> dict[str, Any]:
        finishing = self.gan.models() if self.gan else {}
        return super().models() | {"generator_weights" if x == "weights" else x: finishing[x] for x in finishing}

    def weights_sum(self) -> str:
        return super().weights_sum() + (f" {self.gan.weights_sum()}" if self.gan else "")

    def prepare(self, runtime: Runtime) -> None:
        super().prepare(runtime)
        if self.gan:
            self.gan.prepare(runtime)

    def size_for(self, frame: Frame) -> int:
        return self.gan.size_for(frame) if self.gan else self.size

    def sample(self, images: Tensor, holes: Tensor, generators: Sequence[torch.Generator]) -> Tensor:
        if not self.gan:
            return super().sample(images, holes, generators)
        small, small_holes = shrink(images, holes, self.prior.size)
        face = fuse(small, super().sample(small * (1 - small_holes), small_holes, generators), small_holes)
        face = F.interpolate(face.clamp(-1, 1), self.size // 2, mode="bilinear")
        noisy = face + ADDED_FRACTION * self.draft_noise * draw_noise(generators, self.size // 2)
        return self.gan.draw(images, holes, Draft(noisy, noisy.new_full((len(noisy),), self.draft_noise)))
