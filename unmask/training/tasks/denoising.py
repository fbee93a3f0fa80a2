"""Training a diffusion prior. A conditional one is shown the pixels round a hole for a share of the examples."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from unmask.conventions import to_signed
from unmask.errors import UnmaskError
from unmask.inpainters.diffusion.conditional import conditional
from unmask.inpainters.diffusion.ddnm import ddnm
from unmask.inpainters.diffusion.problem import Problem, Schedule
from unmask.networks.prior import Prediction, Prior
from unmask.training.faces import load_faces
from unmask.training.holed_faces import HoledFaces, vary_faces
from unmask.training.losses import mean_within
from unmask.training.task import Batch, Task
from unmask.training.variation import Dice

SHOWN = 4  # faces of each validation batch that are sampled, which costs far more than their loss


def examples(data: Mapping[str, Any], size: int) -> tuple[HoledFaces, HoledFaces]:
    training, validation = load_faces(size=max(size, 256), **data)
    return HoledFaces(training, size), HoledFaces(validation, size)


class Denoising(Task):
    """The loss is a squared error alone: any other biases the denoiser, and long samplers pile the bias up."""

    def __init__(self, model: Prior, conditional_share: float = 0, variety: float = 0, time_power: float = 1) -> None:
        """A `time_power` under 1 trains more on the high noise levels, at which a face takes shape."""
        super().__init__()
        if model.crop != "unmask" or model.unet.config.out_channels != 3:
            raise UnmaskError("only priors from `unmask train` can be trained further: others have another crop")
        self.model, self.conditional_share, self.variety = model, conditional_share, variety
        self.time_power = time_power

    def vary(self, batch: Batch, dice: Dice) -> Batch:
        return vary_faces(batch, dice, self.variety) | self._noise(dice)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return {"denoising": _loss(self.model, batch)}

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """The pictures: DDNM's fill, the conditional one if there is one, and the truth."""
        assert isinstance(model, Prior)
        truth, hole = to_signed(batch["pixels"][:SHOWN]), batch["hole"][:SHOWN]
        generator, fills = torch.Generator(truth.device).manual_seed(0), []
        error = _loss(model, batch | self._noise(Dice(generator, len(batch["hole"]), slice(None))))
        runs = [(ddnm, 20, ()), (conditional, 8, (truth * ~hole, hole.float()))]
        for sampler, steps, given in runs[: 1 + model.is_conditional]:
            schedule = Schedule(model.alphas, steps, from_top=bool(given))

            def denoise(x: Tensor, level: int, schedule: Schedule = schedule, given: Any = given) -> Prediction:
                return model(x, torch.tensor(schedule.timesteps[level], device=x.device), *given)

            problem = Problem(
                truth, ~hole, denoise, schedule, lambda: torch.empty_like(truth).normal_(generator=generator)
            )
            fills.append(sampler(problem))
        return {"error": error}, torch.cat([*fills, truth], 3)

    def _noise(self, dice: Dice) -> Batch:
        return {
            "noise": dice.normal(self.model.size, self.model.size, 3),
            "time": dice.uniform() ** self.time_power,
            "conditional": dice.uniform() < self.conditional_share,
        }


def _loss(prior: Prior, batch: Batch) -> Tensor:
    clean, noise = to_signed(batch["pixels"]), batch["noise"].permute(0, 3, 1, 2)
    timesteps = (batch["time"] * len(prior.alphas)).long().clamp(max=len(prior.alphas) - 1)
    alpha = prior.alphas.to(clean.device)[timesteps].view(-1, 1, 1, 1)
    shown = batch["conditional"].view(-1, 1, 1, 1) & prior.is_conditional
    holes = (batch["hole"] | ~shown).float()
    given = (clean * (1 - holes), holes) if prior.is_conditional else ()
    predicted = prior(alpha.sqrt() * clean + (1 - alpha).sqrt() * noise, timesteps, *given).clean
    # The v loss for data of spread 0.5, capped where the noise is too faint to see.
    weight = 4 + 1 / ((1 - alpha) / alpha + 0.05**2)
    # The lower face is what gets filled, so it counts for more than hair and background.
    return mean_within(weight * (predicted - clean) ** 2, holes * (0.1 + batch["scored"])).mean()
