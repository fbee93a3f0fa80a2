"""A narrow copy of VGG16, fitted to faces in closed form (after He, Zhang and Sun 2017).

Few of VGG's channels answer to a face, and a perceptual loss through all of them costs several times the generator.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SAMPLES = 20_000  # places that each layer is fitted on
RIDGE = 1e-3


def pivots(covariance: Tensor, count: int) -> Tensor:
    """The channels that best explain the rest, chosen one by one."""
    rest, chosen = covariance.double().clone(), list[int]()
    for _ in range(count):
        gains = rest.square().sum(0) / (rest.diagonal() + 1e-9)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        rest -= torch.outer(rest[best], rest[best]) / (rest[best, best] + 1e-9)
    return torch.tensor(sorted(chosen), device=covariance.device)


@torch.no_grad()
def prune(teacher: nn.Sequential, student: nn.Sequential, images: Tensor) -> list[Tensor]:
    """Fit each of the student's 3x3 convolutions, on its own inputs, to some of the teacher's channels.

    Gives the channels that were kept at the end of each stage.
    """
    wide, narrow, kept, at_stages = images, images, torch.empty(0), []
    for original, copy in zip(teacher, student, strict=True):
        if isinstance(copy, nn.Conv2d):
            wide = original(wide)
            step = max(1, round((wide[:, 0].numel() / SAMPLES) ** 0.5))
            targets = wide[..., ::step, ::step].permute(0, 2, 3, 1).flatten(0, 2)
            kept = pivots(targets.relu().T.cov(), copy.out_channels)
            _fit(copy, F.unfold(narrow, 3, padding=1, stride=step).mT.flatten(0, 1), targets[:, kept])
            narrow = copy(narrow)
        else:
            wide, narrow = original(wide), copy(narrow)
            at_stages += [kept] * isinstance(copy, nn.MaxPool2d)
    return at_stages


def _fit(layer: nn.Conv2d, patches: Tensor, targets: Tensor) -> None:
    mean = patches.mean(0)
    patches = patches - mean
    gram = (patches.T @ patches).double()
    gram.diagonal().add_(
        RIDGE * gram.diagonal().mean() * (layer.in_channels > 3) + 1e-6
    )  # the first layer fits exactly
    weight = torch.linalg.solve(gram, (patches.T @ targets).double()).float()
    layer.weight.copy_(weight.T.reshape(layer.weight.shape))
    assert layer.bias is not None
    layer.bias.copy_(targets.mean(0) - mean @ weight)
