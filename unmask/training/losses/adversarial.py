"""The non-saturating adversarial loss (Goodfellow et al. 2014)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from unmask.training.losses.fill import Fill
from unmask.training.losses.functional import mean_within


def adversarial(
    discriminator: nn.Module, real: Sequence[Tensor], fake: Sequence[Tensor], loss_mask: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The generator's loss and the discriminator's; neither sends a gradient to the other's weights.

    The discriminator gives (N, 1, H, W) logits, or a list of such maps. A patch counts by its part under `loss_mask`.
    """

    def mean(losses: Tensor) -> Tensor:
        if loss_mask is None or losses.ndim < 4:
            return losses.mean()
        return mean_within(losses, F.adaptive_avg_pool2d(loss_mask, (losses.shape[2], losses.shape[3]))).mean()

    frozen = {name: parameter.detach() for name, parameter in discriminator.named_parameters()}
    both = [torch.cat([a, b.detach()]) for a, b in zip(real, fake, strict=True)]
    scores = functional_call(discriminator, frozen, tuple(fake)), discriminator(*both)
    fooled, judged = ([x] if isinstance(x, Tensor) else x for x in scores)
    fooling = [mean(F.softplus(-x)) for x in fooled]
    judging = [mean(F.softplus(-on_real) + F.softplus(on_fake)) for on_real, on_fake in (x.chunk(2) for x in judged)]
    return torch.stack(fooling).mean(), torch.stack(judging).mean()


class Adversarial(nn.Module):
    def __init__(
        self,
        discriminator: nn.Module,
        inputs: Sequence[int | str] = ("pixels",),
        view: str = "frame",
        stages: int | None = None,
        masked: bool = True,
        start: float = 0,
    ) -> None:
        """The discriminator's `inputs` are `pixels`, `tokens`, or numbered stages of the features, of `stages` in all.

        With `masked`, only patches in the hole count. It joins at `start`, a fraction of the schedule.
        """
        super().__init__()
        self.discriminator, self.inputs, self.view, self.stages = discriminator, inputs, view, stages
        self.masked, self.start = masked, start

    def forward(self, fill: Fill) -> tuple[Tensor, Tensor]:
        real, fake = ([self._input(fill, name, side) for name in self.inputs] for side in (0, 1))
        loss_mask = fill.view(self.view).loss_mask if self.masked else None
        fooling, judging = adversarial(self.discriminator, real, fake, loss_mask)
        joined = fill.batch["progress"] >= self.start
        return fooling * joined, judging * joined

    def _input(self, fill: Fill, name: int | str, side: int) -> Tensor:
        """`side` is 0 for the truth and 1 for the result."""
        if name == "pixels":
            return fill.view(self.view)[side]
        if name == "tokens":
            return fill.tokens(self.view)[side]
        return fill.features(self.view, self.stages)[side][int(name)]
