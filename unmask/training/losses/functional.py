"""Loss terms. Each is a mean of per-example values, so a batch can be split without changing it."""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F


def mean_within(values: Tensor, weights: Tensor) -> Tensor:
    """Each example's mean of (N, C, H, W) values under (N, 1, H, W) weights."""
    return (values * weights).sum((1, 2, 3)) / (values.shape[1] * weights.sum((1, 2, 3))).clamp(min=1)


def root_mean_square(errors: Tensor, weights: Tensor) -> Tensor:
    return (mean_within(errors**2, weights) + 1e-6).sqrt().mean()


def windows(images: Tensor, centres: Tensor, share: float) -> Tensor:
    """A square from each image. Its side and the (N, 2) centres are shares of the images' side."""
    size = images.shape[-1]
    side = round(share * size)
    corners = (centres * size - side / 2).round().long().clamp(0, size - side)
    columns, rows = (corners[..., None] + torch.arange(side, device=images.device)).unbind(1)
    each = torch.arange(len(images), device=images.device)[:, None, None]
    return images.permute(0, 2, 3, 1)[each, rows[:, :, None], columns[:, None]].permute(0, 3, 1, 2)


def ssim(first: Tensor, second: Tensor, window: int = 8) -> Tensor:
    """SSIM of [-1, 1] images over square tiles, which costs a tenth of sliding Gaussian windows."""
    first, second = first.float() + 1, second.float() + 1
    mean1, mean2, squares, product = (
        F.avg_pool2d(x, window) for x in (first, second, first * first + second * second, first * second)
    )
    joint, apart = 2 * mean1 * mean2, mean1**2 + mean2**2
    c1, c2 = 0.02**2, 0.06**2
    return ((joint + c1) * (2 * product - joint + c2) / ((apart + c1) * (squares - apart + c2))).mean()


def adversarial(discriminator: nn.Module, real: Tensor, fake: Tensor) -> tuple[Tensor, Tensor]:
    """The generator's loss and the discriminator's; neither sends a gradient to the other's weights."""
    frozen = {name: parameter.detach() for name, parameter in discriminator.named_parameters()}
    fooling = F.softplus(-functional_call(discriminator, frozen, fake)).mean()
    on_real, on_fake = discriminator(torch.cat([real, fake.detach()])).chunk(2)
    return fooling, F.softplus(-on_real).mean() + F.softplus(on_fake).mean()
