"""ImageNet weights for the networks that start from them."""

from __future__ import annotations

from typing import Any

from safetensors.torch import load_file
from torch import nn

from unmask.networks.perceptual import VggFeatures
from unmask.registry import fetch


def load_imagenet(network: nn.Module, name: str) -> None:
    """Fill a network that is a part of the registry's `name`."""
    weights = load_file(fetch(name))
    network.load_state_dict({key: weights[key] for key in network.state_dict()})


def vgg16(**options: Any) -> VggFeatures:
    features = VggFeatures(**options)
    load_imagenet(features, "vgg16")
    return features
