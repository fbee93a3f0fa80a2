"""Losses on a predicted layout. Pixels of unknown part count for nothing."""

from torch import Tensor, nn
from torch.nn import functional as F

from unmask.networks.layouts import Part, one_hot
from unmask.training.losses.fill import Fill


def cross_entropy_and_dice(logits: Tensor, truth: Tensor) -> Tensor:
    """Of (N, parts, H, W) logits against one-hot maps, which are scaled by each pixel's weight.

    Cross-entropy alone lets thin parts such as the lips fade where their place is unsure; Dice keeps their area.
    """
    weights, log_probabilities = truth.sum(1, keepdim=True), logits.log_softmax(1)
    entropy = -(truth * log_probabilities).sum((1, 2, 3)) / weights.sum((1, 2, 3)).clamp(min=1)
    probabilities, areas = log_probabilities.exp(), truth.sum((2, 3))
    dice = 2 * (probabilities * truth).sum((2, 3)) / ((probabilities * weights).sum((2, 3)) + areas + 1e-3)
    present = areas.clamp(max=16) / 16
    return (entropy + ((1 - dice) * present).sum(1) / present.sum(1).clamp(min=1)).mean()


class Layout(nn.Module):
    def __init__(self, outside: float = 0.05) -> None:
        """A pixel outside the hole counts `outside` times as much as one in it."""
        super().__init__()
        self.outside = outside

    def forward(self, fill: Fill) -> Tensor:
        structure, layout = fill.outputs["layout"]
        truth = one_hot(layout[:, ::2, ::2]) + one_hot(layout[:, 1::2, 1::2])  # at the logits' size
        weights = fill.outputs["coarse"].loss_mask[..., ::2, ::2].clamp(min=self.outside)
        return cross_entropy_and_dice(structure.parts, truth * weights)


class Expression(nn.Module):
    """A face whose layout shows no lips has no known expression."""

    def forward(self, fill: Fill) -> Tensor:
        has_lips = (fill.outputs["layout"][1] == Part.LOWER_LIP).flatten(1).any(1)
        logits, expression = fill.outputs["expression"]
        return (F.cross_entropy(logits, expression, reduction="none") * has_lips).mean()
