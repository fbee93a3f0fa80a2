"""Training a diffusion prior. A conditional one is shown the pixels round a hole for a share of the examples."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from unmask.conventions import to_signed
from unmask.errors import UnmaskError
from unmask.inpainters.diffusion.conditional import conditional
from unmask.inpainters.diffusion.ddnm import ddnm
from unmask.inpainters.diffusion.problem import Problem, Schedule
from unmask.networks.blocks import fuse
from unmask.networks.perceptual import Discriminator, VggFeatures
from unmask.networks.prior import Prediction, Prior
from unmask.training.faces import load_faces
from unmask.training.holed_faces import HoledFaces
from unmask.training.losses import adversarial, mean_within, windows
from unmask.training.task import Batch, Example, Task

SHOWN = 4  # faces of each validation batch that are sampled, which costs far more than their loss


@dataclass(frozen=True)
class NoisyFaces:
    faces: HoledFaces
    conditional_share: float
    time_beta: Sequence[float] | None = None  # a beta distribution's two parameters; None is uniform

    def __len__(self) -> int:
        return len(self.faces)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        example = self.faces.draw(index, rng)
        return example | {
            "noise": rng.standard_normal(example["pixels"].shape, np.float32),
            "time": np.array(
                rng.beta(self.time_beta[0], self.time_beta[1]) if self.time_beta else rng.random(), np.float32
            ),
            "conditional": np.array(rng.random() < self.conditional_share),
        }


def examples(
    data: Mapping[str, Any], size: int, conditional_share: float, time_beta: Sequence[float] | None = None
) -> tuple[NoisyFaces, NoisyFaces]:
    training, validation = (HoledFaces(x, size) for x in load_faces(size=max(size, 256), **data))
    return NoisyFaces(training, conditional_share, time_beta), NoisyFaces(validation, conditional_share)


class Denoising(Task):
    """With `features`, every second prediction is also judged about the mouth, as the generator's fills are.

    That biases the denoiser, but a small one then draws whole mouths and noses far sooner.
    """

    WINDOW = 0.4375

    def __init__(
        self, model: Prior, features: VggFeatures | None = None, weights: Mapping[str, float] | None = None
    ) -> None:
        super().__init__()
        if model.crop != "unmask" or model.unet.config.out_channels != 3:
            raise UnmaskError("only priors from `unmask train` can be trained further: others have another crop")
        self.model, self.features, self.weights = model, features, dict(weights or {})
        if features is not None:
            self.discriminator = Discriminator(features.widths[-1], 96, halvings=1)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        loss, predicted = _denoise(self.model, batch)
        terms = {"denoising": loss}
        if self.features is not None:
            truth, result = (
                windows(x, batch["focus"][::2], self.WINDOW) for x in (to_signed(batch["pixels"][::2]), predicted[::2])
            )
            terms["perceptual"], real, fake = self.features.compare(truth, result, len(self.features.widths))
            terms["adversarial"], terms["discriminator"] = adversarial(self.discriminator, real[-1], fake[-1])
        return {name: term * self.weights.get(name, 1) for name, term in terms.items()}

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """The pictures: DDNM's fill, the conditional one if there is one, and the truth."""
        assert isinstance(model, Prior)
        truth, hole = to_signed(batch["pixels"][:SHOWN]), batch["hole"][:SHOWN]
        generator, fills = torch.Generator(truth.device).manual_seed(0), []
        runs = [(ddnm, 20, ()), (conditional, 8, (truth * ~hole, hole.float()))]
        for sampler, steps, given in runs[: 1 + model.is_conditional]:
            schedule = Schedule(model.alphas, steps, from_top=bool(given))

            def denoise(x: Tensor, level: int, schedule: Schedule = schedule, given: Any = given) -> Prediction:
                return model(x, torch.tensor(schedule.timesteps[level], device=x.device), *given)

            problem = Problem(
                truth, ~hole, denoise, schedule, lambda: torch.empty_like(truth).normal_(generator=generator)
            )
            fills.append(sampler(problem))
        return {"error": _denoise(model, batch)[0]}, torch.cat([*fills, truth], 3)


def _denoise(prior: Prior, batch: Batch) -> tuple[Tensor, Tensor]:
    """The loss, and the predicted faces with whatever was shown put back."""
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
    loss = mean_within(weight * (predicted - clean) ** 2, holes * (0.1 + batch["scored"])).mean()
    return loss, fuse(clean, predicted, holes)
