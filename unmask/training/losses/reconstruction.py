"""Losses that compare a result with its own truth."""

from torch import Tensor, nn

from unmask.networks.perceptual import VggFeatures
from unmask.training.losses.fill import Fill, View
from unmask.training.losses.functional import mean_within, root_mean_square, ssim


class L1(nn.Module):
    def __init__(self, coarse: bool = False) -> None:
        """With `coarse`, of the coarse stage's fill."""
        super().__init__()
        self.coarse = coarse

    def forward(self, fill: Fill) -> Tensor:
        truth, result, loss_mask = self._view(fill)
        return mean_within((result - truth).abs(), loss_mask).mean()

    def _view(self, fill: Fill) -> View:
        return fill.outputs["coarse"] if self.coarse else fill.view("frame")


class L2(L1):
    """Each face's root mean square, which ranks fills as the mean PSNR does."""

    def forward(self, fill: Fill) -> Tensor:
        truth, result, loss_mask = self._view(fill)
        return root_mean_square(result - truth, loss_mask)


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
