"""Diffusion samplers. Each is a plain function of a `Problem`; this class puts one behind the inpainter protocol."""

import inspect
import pkgutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from data_synth.landmarks import Points
from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame
from unmask.inpainters.base import Inpainter
from unmask.inpainters.diffusion.problem import Problem, Schedule
from unmask.networks.blocks import fuse
from unmask.networks.denoiser import FaceUNet
from unmask.networks.prior import Prediction, Prior

CROPS = {"unmask": Frame.of_landmarks, "ffhq": Frame.of_ffhq}
FRACTIONS = ("eta", "eta_b", "noise")  # settings that lie between 0 and 1


class DiffusionInpainter(Inpainter):
    is_random = True

    def __init__(
        self,
        sampler: str,
        steps: int,
        jump_length: int = 1,
        repeats: int = 1,
        conditional: bool = False,
        weights: str | Path | None = None,
        crop: str | None = None,
        sigma_min: float | None = None,
        sigma_max: float = 8,
        doubt: float | None = None,
        **options: Any,
    ) -> None:
        """`sampler` is a function's dotted name, and `options` are its own. `doubt` replaces a `FaceUNet`'s own."""
        self.prior, self.sampler, self.options = Prior.from_pretrained(weights), pkgutil.resolve_name(sampler), options
        self.weights = weights
        if doubt is not None:
            if not isinstance(self.prior.unet, FaceUNet):
                raise UnmaskError("method.doubt is only for priors of experiment=prior")
            if not 0 < doubt < float("inf"):
                raise UnmaskError(f"method.doubt must be above 0, not {doubt}")
            self.prior.unet.register_to_config(doubt=doubt)
        self.size, self.crop, self.conditional = self.prior.size, crop or self.prior.crop, conditional
        self.pixels = f"the sampler's own, at {self.size} px"
        sigmas = None if sigma_min is None else (sigma_min, sigma_max)
        self.schedule = Schedule(
            self.prior.alphas_cumprod, steps, jump_length, repeats, self.prior.variance_type, sigmas
        )
        if self.crop not in CROPS:
            raise UnmaskError(
                f"say which crop {weights} was trained on, with method.crop={' or '.join(CROPS)} (also CelebA-HQ's)"
            )
        if conditional and not self.prior.is_conditional:
            raise UnmaskError(f"{weights} was not trained on known pixels; use it with repaint, ddnm, ddrm or copaint")
        for name, value in options.items():
            if name not in inspect.signature(self.sampler).parameters:
                raise UnmaskError(f"{self.sampler.__name__} has no setting {name}")
            if not 0 <= value <= (1 if name in FRACTIONS else float("inf")):
                raise UnmaskError(
                    f"method.{name} must be {'from 0 to 1' if name in FRACTIONS else '0 or more'}, not {value}"
                )

    def models(self) -> dict[str, Any]:
        return {"weights": Prior.from_pretrained(self.weights)}

    def prepare(self, runtime: Runtime) -> None:
        self.runtime = runtime
        runtime.prepare(self.prior)

    def frame(self, landmarks: Points) -> Frame:
        return CROPS[str(self.crop)](landmarks)

    def __call__(self, images: Tensor, holes: Tensor, seeds: Sequence[int]) -> Tensor:
        with self.runtime.inference():
            fill = self.sample(images, holes, [torch.Generator(images.device).manual_seed(seed) for seed in seeds])
        return fuse(images, fill, holes)

    def sample(self, images: Tensor, holes: Tensor, generators: Sequence[torch.Generator]) -> Tensor:
        given, noise = (images, holes) if self.conditional else (), partial(draw_noise, generators, self.prior.size)
        calls = self.schedule.calls * (1 + int(self.options.get("gradient_steps", 0)))

        def denoise(x: Tensor, level: int) -> Prediction:
            progress.total = max(calls, progress.n + 1)
            progress.update()
            return self.prior(x, self.schedule.timestep(level, x.device), *given)

        title = f"network calls for {len(images)} faces"
        with tqdm(desc=title, total=calls, delay=2, disable=None, leave=False) as progress:
            return self.sampler(Problem(images, holes < 0.5, denoise, self.schedule, noise), **self.options)


def draw_noise(generators: Sequence[torch.Generator], size: int) -> Tensor:
    """A picture of unit noise from each generator, drawn channels-last as the networks want it."""
    draws = [torch.randn(size, size, 3, generator=generator, device=generator.device) for generator in generators]
    return torch.stack(draws).permute(0, 3, 1, 2)
