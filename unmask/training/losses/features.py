"""The baselines' losses on frozen networks. Their activations are taken as they are, as the papers' weights assume."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.devices import fold_batch_norms
from unmask.networks.parser import SIZE, Parser
from unmask.networks.trunk import GAIN, OFFSET
from unmask.training.losses.fill import Fill
from unmask.training.losses.functional import mean_within
from unmask.training.pretrained import load_imagenet


class Content(nn.Module):
    """The distance between the task's VGG activations, summed over stages (Johnson et al. 2016)."""

    def __init__(self, view: str = "frame", first: int = 0, squared: bool = False) -> None:
        """Stages before the `first` are left out."""
        super().__init__()
        self.view, self.first, self.distance = view, first, F.mse_loss if squared else F.l1_loss

    def forward(self, fill: Fill) -> Tensor:
        real, fake = ([self.describe(x) for x in side[self.first :]] for side in fill.activations(self.view))
        return torch.stack([self.distance(a, b) for a, b in zip(fake, real, strict=True)]).sum()

    def describe(self, activations: Tensor) -> Tensor:
        return activations


class Style(Content):
    """The same between Gram matrices, each over its activations' size (Gatys et al. 2016)."""

    def describe(self, activations: Tensor) -> Tensor:
        rows = activations.flatten(2) / activations[0].numel() ** 0.5  # first, or the sums would overflow float16
        return rows @ rows.mT


class WideField(nn.Module):
    """The squared distance in a ResNet whose last strides are dilations, so that it sees far (Suvorov et al. 2022)."""

    def __init__(self, view: str = "frame", stages: int = 4, pretrained: bool = True) -> None:
        from timm import create_model  # takes a second

        super().__init__()
        self.view = view
        self.network = create_model("resnet18", features_only=True, output_stride=8, out_indices=range(1, stages + 1))
        if pretrained:
            load_imagenet(self.network, "resnet18")
        fold_batch_norms(self.network.eval())  # so that no mode can move their statistics
        self.requires_grad_(False)

    def forward(self, fill: Fill) -> Tensor:
        real, fake = (self.network(GAIN * x + OFFSET) for x in fill.view(self.view)[:2])
        return torch.stack([F.mse_loss(a, b) for a, b in zip(fake, real, strict=True)]).sum()


class Parsing(nn.Module):
    """The cross-entropy of the result's parsing against the truth's, in the hole (Li et al. 2017)."""

    def __init__(self, tokens: nn.Module, start: float = 0) -> None:
        """`tokens` are those that the shipped parser reads. It joins at `start`, a fraction of the schedule."""
        super().__init__()
        self.tokens, self.parser, self.start = tokens, Parser.from_pretrained().requires_grad_(False), start

    def forward(self, fill: Fill) -> Tensor:
        if fill.batch.get("progress", 1) < self.start:
            return fill.truth.new_zeros(())
        resized = (F.interpolate(x, SIZE, mode="bilinear", antialias=True) for x in (fill.truth, fill.result))
        real, fake = (self.parser(x, self.tokens(x)) for x in resized)
        entropy = F.cross_entropy(fake, real.argmax(1), reduction="none")[:, None]
        return mean_within(entropy, F.interpolate(fill.loss_mask, SIZE // 2, mode="area")).mean()
