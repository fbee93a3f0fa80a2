"""Adversarial losses."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from unmask.errors import UnmaskError
from unmask.networks.baselines.discriminators import Judgement
from unmask.training.losses.fill import Fill
from unmask.training.losses.functional import mean_within


class Objective(NamedTuple):
    """Losses on logits that should be high: the generator's on fakes, and the discriminator's on reals and -fakes."""

    fooling: Callable[[Tensor], Tensor]
    judging: Callable[[Tensor], Tensor]


OBJECTIVES = {
    "non-saturating": Objective(lambda x: F.softplus(-x), lambda x: F.softplus(-x)),  # Goodfellow et al. 2014
    "hinge": Objective(torch.neg, lambda x: F.relu(1 - x)),  # Lim and Ye 2017
    "wasserstein": Objective(torch.neg, torch.neg),  # Arjovsky et al. 2017; the discriminator must bound its gradients
}


def adversarial(
    discriminator: nn.Module,
    real: Sequence[Tensor],
    fake: Sequence[Tensor],
    loss_mask: Tensor | None = None,
    objective: str = "non-saturating",
    matching: float = 0,
) -> tuple[Tensor, Tensor]:
    """The generator's loss and the discriminator's; neither sends a gradient to the other's weights.

    The discriminator gives (N, 1, H, W) logits, a list of such maps, or a `Judgement`. A patch counts by its part under
    `loss_mask`. `matching` weighs the L1 distances between a judgement's hidden layers (Wang et al. 2018).
    """

    def mean(losses: Tensor) -> Tensor:
        if loss_mask is None or losses.ndim < 4:
            return losses.mean()
        return mean_within(losses, F.adaptive_avg_pool2d(loss_mask, (losses.shape[2], losses.shape[3]))).mean()

    frozen = {name: parameter.detach() for name, parameter in discriminator.named_parameters()}
    both = [torch.cat([a, b.detach()]) for a, b in zip(real, fake, strict=True)]
    fooled, judged = functional_call(discriminator, frozen, tuple(fake)), discriminator(*both)
    fool, judge = OBJECTIVES[objective]
    fooling = torch.stack([mean(fool(x)) for x in _logits(fooled)]).mean()
    judging = [mean(judge(on_real) + judge(-on_fake)) for on_real, on_fake in (x.chunk(2) for x in _logits(judged))]
    if matching:
        if not isinstance(fooled, Judgement):
            raise UnmaskError("feature matching needs a discriminator that gives a Judgement, with its hidden layers")
        pairs = zip(fooled.hidden, judged.hidden, strict=True)
        fooling = fooling + matching * sum(F.l1_loss(a, b[: len(a)].detach()) for a, b in pairs)
    return fooling, torch.stack(judging).mean()


@torch.compiler.disable  # which cannot differentiate twice
def r1_penalty(discriminator: nn.Module, real: Sequence[Tensor]) -> Tensor:
    """The squared length of the logits' gradient at a real example (Mescheder et al. 2018)."""
    inputs = [x.detach().requires_grad_() for x in real]
    gradients = torch.autograd.grad([x.sum() for x in _logits(discriminator(*inputs))], inputs, create_graph=True)
    return torch.stack([x.float().square().flatten(1).sum(1).mean() for x in gradients]).sum()


def _logits(scores: Any) -> list[Tensor]:
    return [scores.logits] if isinstance(scores, Judgement) else [scores] if isinstance(scores, Tensor) else scores


class Adversarial(nn.Module):
    def __init__(
        self,
        discriminator: nn.Module,
        inputs: Sequence[int | str] = ("pixels",),
        view: str = "frame",
        stages: int | None = None,
        masked: bool = True,
        start: float = 0,
        objective: str = "non-saturating",
        matching: float = 0,
        r1: float = 0,
    ) -> None:
        """The discriminator's `inputs` are the view's `pixels`, `mask`, `tokens` or numbered stages of its features (of
        `stages` in all), or the names of other views.

        With `masked`, only patches in the hole count. It joins at `start`, a fraction of the schedule.
        """
        super().__init__()
        if objective not in OBJECTIVES:
            raise UnmaskError(f"an adversarial loss's objective must be {' or '.join(OBJECTIVES)}, not {objective}")
        self.discriminator, self.inputs, self.view, self.stages = discriminator, inputs, view, stages
        self.masked, self.start, self.objective, self.matching, self.r1 = masked, start, objective, matching, r1

    def forward(self, fill: Fill) -> tuple[Tensor, Tensor]:
        real, fake = ([self._input(fill, name, side) for name in self.inputs] for side in (0, 1))
        loss_mask = fill.view(self.view).loss_mask if self.masked else None
        fooling, judging = adversarial(self.discriminator, real, fake, loss_mask, self.objective, self.matching)
        if self.r1:
            judging = judging + self.r1 * r1_penalty(self.discriminator, real)
        joined = fill.batch["progress"] >= self.start
        return fooling * joined, judging * joined

    def _input(self, fill: Fill, name: int | str, side: int) -> Tensor:
        """`side` is 0 for the truth and 1 for the result."""
        if name == "mask":
            return fill.view(self.view).loss_mask
        if name == "tokens":
            return fill.tokens(self.view)[side]
        if str(name).isdigit():
            return fill.features(self.view, self.stages)[side][int(name)]
        return fill.view(self.view if name == "pixels" else str(name))[side]
