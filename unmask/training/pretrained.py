"""The weights that networks start from."""

from collections.abc import Sequence
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from unmask.errors import UnmaskError
from unmask.io.registry import fetch
from unmask.networks.generator import Generator
from unmask.networks.perceptual import VggFeatures
from unmask.networks.pruning import prune


def load_imagenet(network: nn.Module, name: str) -> None:
    """Fill a network that is a part of the registry's `name`."""
    weights = load_file(fetch(name))
    network.load_state_dict({key: weights[key] for key in network.state_dict()})


def load_backbone(model: Any, name: str) -> None:
    if name == "coarse":
        model.unet.trunk.load_state_dict(Generator.from_pretrained().coarse.state_dict())
    elif name == "resnet18":
        load_imagenet(model.trunk, name)
    else:
        raise UnmaskError(f"backbone must be resnet18, coarse or null, not {name}")


def vgg16(**options: Any) -> VggFeatures:
    features = VggFeatures(**options)
    load_imagenet(features, "vgg16")
    return features


class PrunedVgg(VggFeatures):
    """LPIPS-VGG with the `widths` of its channels that say most about the training faces."""

    def __init__(self, widths: Sequence[int], stages: int | None = None, calibrated: bool = True) -> None:
        super().__init__(stages or len(widths), widths=widths)
        self.calibrated = calibrated
        self.register_buffer("importance", self.importance)  # fitted, so it belongs in checkpoints

    def calibrate(self, images: Tensor) -> None:
        teacher = vgg16(stages=len(self.widths), calibrated=self.calibrated).to(images.device)
        kept = prune(teacher.features, self.features, self.normalise(images))
        weights = teacher.importance.split(teacher.widths)
        self.importance.copy_(torch.cat([x[channels] for x, channels in zip(weights, kept, strict=True)]))
