"""Losses that compare a result with its own truth."""

from torch import Tensor, nn
from torch.nn import functional as F

from unmask.networks.perceptual import VggFeatures
from unmask.training.losses.fill import Fill
from unmask.training.losses.functional import mean_within, root_mean_square, ssim


class L1(nn.Module):
    def __init__(self, coarse: bool = False, view: str = "frame") -> None:
        """With `coarse`, of the coarse stage's fill."""
        super().__init__()
        self.view = "coarse" if coarse else view

    def forward(self, fill: Fill) -> Tensor:
        truth, result, loss_mask = fill.view(self.view)
        return mean_within((result - truth).abs(), loss_mask).mean()


class L2(L1):
    """Each face's root mean square, which ranks fills as the mean PSNR does."""

    def forward(self, fill: Fill) -> Tensor:
        truth, result, loss_mask = fill.view(self.view)
        return root_mean_square(result - truth, loss_mask)


class Mse(L1):
    def forward(self, fill: Fill) -> Tensor:
        truth, result, loss_mask = fill.view(self.view)
        return mean_within((result - truth) ** 2, loss_mask).mean()


class TotalVariation(nn.Module):
    """The mean step to the next pixel, down plus across, in the hole and at its rim."""

    def forward(self, fill: Fill) -> Tensor:
        grown = F.max_pool2d(fill.loss_mask, 3, 1, 1)
        steps = fill.result[..., 1:].diff(dim=2).abs() + fill.result[..., 1:, :].diff(dim=3).abs()
        return mean_within(steps, grown[..., 1:, 1:]).mean()


class Ssim(nn.Module):
    def __init__(self, view: str = "frame") -> None:
        super().__init__()
        self.view = view

    def forward(self, fill: Fill) -> Tensor:
        return 1 - ssim(*fill.view(self.view)[:2])


class Perceptual(nn.Module):
    def __init__(self, view: str = "frame", stages: int | None = None, features: VggFeatures | None = None) -> None:
        """On the first `stages` of the task's features, or of its own."""
        super().__init__()
        self.view, self.stages, self.features = view, stages, features

    def forward(self, fill: Fill) -> Tensor:
        if self.features is not None:
            return self.features.compare(*fill.view(self.view)[:2], self.stages or len(self.features.widths))[0]
        real, fake = fill.features(self.view, self.stages)
        assert fill.vgg is not None
        return fill.vgg.distance(real, fake)


class Semantic(nn.Module):
    """The cosine distance between a transformer's tokens, which tell what a patch shows, not just where."""

    def __init__(self, view: str = "frame") -> None:
        super().__init__()
        self.view = view

    def forward(self, fill: Fill) -> Tensor:
        real, fake = fill.tokens(self.view)
        return (real - fake).float().square().sum(1).mean() / 2
