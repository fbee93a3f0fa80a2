"""Training a diffusion prior. A conditional one is shown the pixels round a hole for a fraction of the examples."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.conventions import to_signed
from unmask.errors import UnmaskError
from unmask.inpainters.diffusion.conditional import conditional
from unmask.inpainters.diffusion.ddnm import ddnm
from unmask.inpainters.diffusion.problem import Problem, Schedule, shrink
from unmask.networks.blocks import fuse
from unmask.networks.prior import Prediction, Prior
from unmask.training.data.batch_augment import BatchRng
from unmask.training.data.faces import load_faces
from unmask.training.data.holed_faces import HoledFaces, augment_faces
from unmask.training.losses.functional import mean_within
from unmask.training.task import Batch, Task, check_weights

SHOWN = 12  # faces of each validation batch that are sampled, which costs far more than their loss
OUTSIDE = 0.1  # the weight of the frame beyond the photo's edge, where that edge is smeared


def examples(data: Mapping[str, Any], size: int) -> tuple[HoledFaces, HoledFaces]:
    training, validation = load_faces(size=max(size, 256), **data)
    return HoledFaces(training, size), HoledFaces(validation, size)


class Denoising(Task):
    """The squared error alone, whose minimum is the posterior mean that samplers take a denoiser to give."""

    TERMS: tuple[str, ...] = ("denoising",)

    def __init__(
        self,
        model: Prior,
        weights: Mapping[str, float] | None = None,
        conditional_share: float = 0,
        variety: float = 0,
        time_power: float = 1,
    ) -> None:
        """A `time_power` under 1 trains more on the high noise levels, at which a face takes shape."""
        super().__init__()
        if model.crop != "unmask" or model.unet.config.out_channels != 3:
            raise UnmaskError("only priors from `unmask train` can be trained further: others have another crop")
        self.model, self.weights = model, dict(weights or {})
        self.conditional_share, self.variety, self.time_power = conditional_share, variety, time_power
        check_weights(self.weights, self.TERMS)

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        return augment_faces(batch, rng, self.variety) | self._noise(rng)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return {name: term * self.weights.get(name, 1) for name, term in self.terms(batch).items()}

    def terms(self, batch: Batch) -> dict[str, Tensor]:
        return {"denoising": denoise(self.model, batch)[0]}

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """The pictures: a face from nothing, DDNM's fill, the conditional one if there is one, and the truth."""
        assert isinstance(model, Prior)
        truth, holes = shrink(to_signed(batch["pixels"][:SHOWN]), batch["hole"][:SHOWN].float(), model.size)
        generator, known = torch.Generator(truth.device).manual_seed(0), holes < 0.5
        error, _, _ = denoise(model, batch | self._noise(BatchRng(generator, len(batch["hole"]), slice(None))))
        schedule = Schedule(model.alphas_cumprod, 20, sigmas=(0.05, 20))

        def problem(seen: Tensor, *given: Tensor) -> Problem:
            def predict(x: Tensor, level: int) -> Prediction:
                return model(x, schedule.timestep(level, x.device), *given)

            return Problem(truth, seen, predict, schedule, lambda: torch.empty_like(truth).normal_(generator=generator))

        fills = [conditional(problem(torch.zeros_like(known))), ddnm(problem(known))]
        if model.is_conditional:
            fills.append(conditional(problem(known, truth * known, holes)))
        return {"error": error}, torch.cat([*fills, truth], 3)

    def _noise(self, rng: BatchRng) -> Batch:
        return {
            "noise": rng.normal(self.model.size, self.model.size, 3),
            "time": rng.uniform() ** self.time_power,
            "conditional": rng.uniform() < self.conditional_share,
        }


def denoise(prior: Prior, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """The loss, the faces at the prior's size, and the predicted ones with whatever was shown put back."""
    clean, holes = shrink(to_signed(batch["pixels"]), batch["hole"].float(), prior.size)
    steps = len(prior.alphas_cumprod)
    timesteps = (batch["time"] * steps).long().clamp(max=steps - 1)
    alpha_t, sigma_t = prior.schedule.scales(timesteps)
    holes = holes.where(batch["conditional"].view(-1, 1, 1, 1) & prior.is_conditional, 1)
    given = (clean * (1 - holes), holes) if prior.is_conditional else ()
    predicted = prior(alpha_t * clean + sigma_t * batch["noise"].permute(0, 3, 1, 2), timesteps, *given).clean
    # The v loss for data of standard deviation 0.5, capped where the noise is too faint to see.
    weight = 4 + 1 / ((sigma_t / alpha_t) ** 2 + 0.05**2)
    inside = F.adaptive_avg_pool2d(batch["inside"].float(), prior.size).clamp(min=OUTSIDE)
    loss = mean_within(weight * (predicted - clean) ** 2, holes * inside * _emphasis(prior.size, clean.device))
    return loss.mean(), clean, fuse(clean, predicted, holes)


def _emphasis(size: int, device: torch.device) -> Tensor:
    """The face counts for more than the background. The map is fixed: one that followed each face would be a bias."""
    places = torch.linspace(0, 1, size, device=device)
    return 0.15 + (-((places[:, None] - 0.55) ** 2 + (places - 0.5) ** 2) / (2 * 0.2**2)).exp()
