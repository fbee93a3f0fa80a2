"""The weights that networks start from."""

from typing import Any

from safetensors.torch import load_file
from torch import nn

from unmask.errors import UnmaskError
from unmask.io.registry import fetch
from unmask.networks.generator import Generator
from unmask.networks.perceptual import VggFeatures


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
