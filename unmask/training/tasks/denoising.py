"""Training a diffusion prior. A conditional one is shown the pixels round a hole for a fraction of the examples."""

from collections.abc import Mapping
from typing import Any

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
from unmask.training.data.batch_augment import BatchRng
from unmask.training.data.faces import load_faces
from unmask.training.data.holed_faces import HoledFaces, augment_faces
from unmask.training.losses.adversarial import adversarial
from unmask.training.losses.functional import mean_within, windows
from unmask.training.task import Batch, Task, check_weights

SHOWN = 4  # faces of each validation batch that are sampled, which costs far more than their loss


def examples(data: Mapping[str, Any], size: int) -> tuple[HoledFaces, HoledFaces]:
    training, validation = load_faces(size=max(size, 256), **data)
    return HoledFaces(training, size), HoledFaces(validation, size)


class Denoising(Task):
    """With `features`, every second prediction is also judged about the mouth, as the generator's fills are.

    That biases the denoiser, but a small one then draws whole mouths and noses far sooner.
    """

    WINDOW = 0.4375

    def __init__(
        self,
        model: Prior,
        features: VggFeatures | None = None,
        weights: Mapping[str, float] | None = None,
        conditional_share: float = 0,
        variety: float = 0,
        time_power: float = 1,
    ) -> None:
        """A `time_power` under 1 trains more on the high noise levels, at which a face takes shape."""
        super().__init__()
        if model.crop != "unmask" or model.unet.config.out_channels != 3:
            raise UnmaskError("only priors from `unmask train` can be trained further: others have another crop")
        self.model, self.features, self.weights = model, features, dict(weights or {})
        self.conditional_share, self.variety, self.time_power = conditional_share, variety, time_power
        judged = () if features is None else ("perceptual", "adversarial", "discriminator")
        check_weights(self.weights, ["denoising", *judged])
        if features is not None:
            self.discriminator = Discriminator(features.widths[-1], 96, halvings=1)

    def discriminators(self) -> list[nn.Module]:
        return [] if self.features is None else [self.discriminator]

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        return augment_faces(batch, rng, self.variety) | self._noise(rng)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        loss, predicted = _denoise(self.model, batch)
        terms = {"denoising": loss}
        if self.features is not None:
            truth, result = (
                windows(x, batch["focus"][::2], self.WINDOW) for x in (to_signed(batch["pixels"][::2]), predicted[::2])
            )
            terms["perceptual"], real, fake = self.features.compare(truth, result, len(self.features.widths))
            terms["adversarial"], terms["discriminator"] = adversarial(self.discriminator, real[-1:], fake[-1:])
        return {name: term * self.weights.get(name, 1) for name, term in terms.items()}

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """The pictures: DDNM's fill, the conditional one if there is one, and the truth."""
        assert isinstance(model, Prior)
        truth, hole = to_signed(batch["pixels"][:SHOWN]), batch["hole"][:SHOWN]
        generator, fills = torch.Generator(truth.device).manual_seed(0), []
        error, _ = _denoise(model, batch | self._noise(BatchRng(generator, len(batch["hole"]), slice(None))))
        runs = [(ddnm, 20, ()), (conditional, 8, (truth * ~hole, hole.float()))]
        for sampler, steps, given in runs[: 1 + model.is_conditional]:
            schedule = Schedule(model.alphas_cumprod, steps, from_top=bool(given))

            def denoise(x: Tensor, level: int, schedule: Schedule = schedule, given: Any = given) -> Prediction:
                return model(x, schedule.timestep(level, x.device), *given)

            problem = Problem(
                truth, ~hole, denoise, schedule, lambda: torch.empty_like(truth).normal_(generator=generator)
            )
            fills.append(sampler(problem))
        return {"error": error}, torch.cat([*fills, truth], 3)

    def _noise(self, rng: BatchRng) -> Batch:
        return {
            "noise": rng.normal(self.model.size, self.model.size, 3),
            "time": rng.uniform() ** self.time_power,
            "conditional": rng.uniform() < self.conditional_share,
        }


def _denoise(prior: Prior, batch: Batch) -> tuple[Tensor, Tensor]:
    """The loss, and the predicted faces with whatever was shown put back."""
    clean, noise = to_signed(batch["pixels"]), batch["noise"].permute(0, 3, 1, 2)
    steps = len(prior.alphas_cumprod)
    timesteps = (batch["time"] * steps).long().clamp(max=steps - 1)
    alpha_t, sigma_t = prior.schedule.scales(timesteps)
    shown = batch["conditional"].view(-1, 1, 1, 1) & prior.is_conditional
    holes = (batch["hole"] | ~shown).float()
    given = (clean * (1 - holes), holes) if prior.is_conditional else ()
    predicted = prior(alpha_t * clean + sigma_t * noise, timesteps, *given).clean
    # The v loss for data of standard deviation 0.5, capped where the noise is too faint to see.
    weight = 4 + 1 / ((sigma_t / alpha_t) ** 2 + 0.05**2)
    # The lower face is what gets filled, so it counts for more than hair and background.
    loss = mean_within(weight * (predicted - clean) ** 2, holes * (0.1 + batch["loss_mask"])).mean()
    return loss, fuse(clean, predicted, holes)
