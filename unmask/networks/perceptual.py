"""Frozen VGG16 features, and the discriminators that judge them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from unmask.io.extras import package_folder
from unmask.io.pickled import read_tensors
from unmask.networks.blocks import conv, leaky_relu_, max_halve

VGG16_STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))


class VggFeatures(nn.Module):
    """The first stages of VGG16, under torchvision's parameter names."""

    importance: Tensor
    normalisation: Tensor

    def __init__(
        self, stages: int = 3, divisor: int = 1, calibrated: bool = False, widths: Sequence[int] | None = None
    ) -> None:
        """`calibrated` weighs the channels' distances as LPIPS does (Zhang et al. 2018).

        It is narrowed by a `divisor`, or to the stages' `widths`.
        """
        super().__init__()
        self.widths = list(widths or [stage[0] // divisor for stage in VGG16_STAGES])[:stages]
        self.features, inputs = nn.Sequential(), 3
        for stage, width in zip(VGG16_STAGES, self.widths, strict=False):
            for _ in stage:
                self.features.extend([conv(inputs, width, gain=1.4), nn.ReLU(inplace=True)])
                inputs = width
            self.features.append(nn.MaxPool2d(2))
        self.requires_grad_(False)
        importance = torch.ones(sum(self.widths))
        if calibrated:
            importance = stages * torch.cat([x[0, :n, 0, 0] for x, n in zip(lpips_heads(), self.widths, strict=False)])
        self.register_buffer("importance", importance, persistent=False)
        imagenet = torch.tensor([[-0.030, -0.088, -0.188], [0.458, 0.448, 0.450]])[..., None, None]
        self.register_buffer("normalisation", imagenet, persistent=False)

    def calibrate(self, images: Tensor) -> None:
        """Called once with some training faces, for features that are fitted to them."""

    def normalise(self, images: Tensor) -> Tensor:
        return (images - self.normalisation[0]) / self.normalisation[1]

    def forward(self, images: Tensor, stages: int) -> list[Tensor]:
        """The last activation of each of the first stages, scaled to unit length."""
        return [unit_length(x) for x in self.activations(images, stages)]

    def activations(self, images: Tensor, stages: int) -> list[Tensor]:
        x, found = self.normalise(images), []
        for layer in self.features:
            if isinstance(layer, nn.MaxPool2d):
                found.append(x)
                if len(found) == stages:
                    break
            x = max_halve(x) if isinstance(layer, nn.MaxPool2d) else layer(x)
        return found

    def distance(self, real: Sequence[Tensor], fake: Sequence[Tensor]) -> Tensor:
        """The squared distance between features, averaged over places and stages."""
        distances = [
            ((a - b).square().mean((0, 2, 3), dtype=torch.float32) * weights).sum()
            for a, b, weights in zip(real, fake, self.importance.split(self.widths), strict=False)
        ]
        return torch.stack(distances).mean()

    def compare(self, truth: Tensor, result: Tensor, stages: int) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """The distance between two batches' features, and those features."""
        real, fake = self(truth, stages), self(result, stages)
        return self.distance(real, fake), real, fake


def unit_length(features: Tensor) -> Tensor:
    return features * torch.rsqrt(features.square().sum(1, keepdim=True) + 1e-3)


class Discriminator(nn.Module):
    """Scores patches of frozen features, which learns in minutes what one on pixels learns in hours."""

    def __init__(self, inputs: int, width: int, halvings: int) -> None:
        super().__init__()
        self.first = conv(inputs, width, 2, 2, gain=inputs**0.5)
        self.hidden = nn.ModuleList([conv(width, width, 3, gain=1.4)])
        self.hidden.extend(conv(width, width, 4, 2, gain=1.4) for _ in range(halvings))
        self.score = conv(width, 1, 3, gain=0.3)

    def forward(self, features: Tensor) -> Tensor:
        x = leaky_relu_(self.first(features))
        for layer in self.hidden:
            x = leaky_relu_(layer(x))
        return self.score(x).float()


def lpips_heads() -> list[Tensor]:
    """The (1, C, 1, 1) channel weights of LPIPS-VGG's five stages, from the authors' package."""
    heads = read_tensors(package_folder("lpips") / "weights/v0.1/vgg.pth")
    return [heads[f"lin{stage}.model.1.weight"] for stage in range(len(VGG16_STAGES))]
