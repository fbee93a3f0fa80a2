"""LPIPS-VGG of several results against one truth, whose features are computed once."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import lpips
import numpy as np
import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor, nn

from unmask.conventions import Mask, Pixels, to_signed
from unmask.evaluation.catalog import Score
from unmask.evaluation.inputs import as_pixels
from unmask.evaluation.pixelwise import EMPTY_HOLE
from unmask.networks.perceptual import lpips_heads

_MIN_SIDE = 16  # VGG halves the picture four times
_MAX_PIXELS = 2_100_000  # its activations take about 2 kB a pixel


def load_lpips(vgg16: Path) -> lpips.LPIPS:
    """The authors' module on the registry's VGG16, in place of the copy that torchvision would download."""
    with warnings.catch_warnings(action="ignore"), torch.device("meta"):  # skip initialising 138M parameters
        network = lpips.LPIPS(net="vgg", pretrained=False, pnet_rand=True, verbose=False)
    network.scaling_layer = lpips.ScalingLayer()
    for head, weights in zip(network.lins, lpips_heads(), strict=True):
        head.load_state_dict({"model.1.weight": weights}, assign=True)
    with safe_open(vgg16, "pt") as file:
        # slice3.10.weight is features.10.weight
        trunk = {key: file.get_tensor(f"features.{key.partition('.')[2]}") for key in network.net.state_dict()}
    network.net.load_state_dict(trunk, assign=True)
    return network.requires_grad_(False).eval()


@dataclass(frozen=True)
class _Window:
    """A rectangle of a feature map."""

    top: int
    left: int
    bottom: int
    right: int

    def of(self, features: Tensor, origin: _Window | None = None) -> Tensor:
        """This part of a whole map, or of a crop that starts where `origin` does."""
        y, x = (origin.top, origin.left) if origin else (0, 0)
        return features[..., self.top - y : self.bottom - y, self.left - x : self.right - x]

    def grown(self, within: Tensor) -> _Window:
        height, width = within.shape[-2:]
        return _Window(
            max(self.top - 1, 0), max(self.left - 1, 0), min(self.bottom + 1, height), min(self.right + 1, width)
        )


class Lpips:
    """A result equals the truth outside its fill, and so do its features beyond the reach of the convolutions.

    So each layer is run only on the window that can differ, with the truth's activations round it. The value
    is that of the whole pass; a result that differs everywhere simply gets the whole pass.
    """

    def __init__(self, vgg16: Path, device: str = "cpu") -> None:
        self.network = load_lpips(vgg16).to(device, memory_format=torch.channels_last)
        self.stages, self.device = list(self.network.net.children()), device

    @torch.inference_mode()
    def __call__(self, results: Sequence[Pixels], truth: Pixels, hole: Mask | None) -> list[tuple[Score, Score]]:
        """For each result, the distance over the whole picture and over the hole."""
        results, truth = list(map(as_pixels, results)), as_pixels(truth)
        size = truth.shape[:2]
        if min(size) < _MIN_SIDE or size[0] * size[1] > _MAX_PIXELS:
            return [(f"needs pictures from {_MIN_SIDE} px to {_MAX_PIXELS / 1e6} megapixels",) * 2] * len(results)
        inside = None if hole is None or not hole.any() else torch.tensor(hole, device=self.device)
        inputs, targets, features = {}, [], self._scaled(truth)
        for stage in self.stages:
            for layer in stage:
                inputs[layer], features = features, layer(features)
            targets.append(_unit(features))
        scores: list[tuple[Score, Score]] = []
        for result in results:
            maps = self._distance_maps(result, truth, inputs, targets)
            spatial = torch.stack([F.interpolate(layer, size, mode="bilinear")[0, 0] for layer in maps]).sum(0)
            whole = sum(layer.mean().item() for layer in maps)
            scores.append((whole, EMPTY_HOLE if inside is None else spatial[inside].mean().item()))
        return scores

    def _distance_maps(
        self, result: Pixels, truth: Pixels, inputs: dict[nn.Module, Tensor], targets: list[Tensor]
    ) -> list[Tensor]:
        maps = [torch.zeros_like(target[:, :1]) for target in targets]
        left, top, width, height = cv2.boundingRect((result != truth).any(axis=2).view(np.uint8))
        if width == 0:
            return maps
        window = _Window(top, left, top + height, left + width)
        patch = window.of(self._scaled(result))
        for stage, head, target, distances in zip(self.stages, self.network.lins, targets, maps, strict=True):
            for layer in stage:
                patch, window = _run_on_window(layer, patch, window, inputs[layer])
            window.of(distances).copy_(head(_unit(patch).sub_(window.of(target)).square_()))
        return maps

    def _scaled(self, pixels: Pixels) -> Tensor:
        image = self.network.scaling_layer(to_signed(torch.tensor(pixels[None], device=self.device)))
        return image.contiguous(memory_format=torch.channels_last)


def _run_on_window(layer: nn.Module, patch: Tensor, window: _Window, unchanged: Tensor) -> tuple[Tensor, _Window]:
    """Apply a VGG layer to `unchanged` with `patch` in its `window`; return the part that differs, and where."""
    if isinstance(layer, nn.ReLU):
        return layer(patch), window
    if isinstance(layer, nn.Conv2d):
        changed = window.grown(unchanged)
        context = changed.grown(unchanged)
    else:
        context = _Window(window.top & ~1, window.left & ~1, (window.bottom + 1) & ~1, (window.right + 1) & ~1)
    features = context.of(unchanged).clone(memory_format=torch.channels_last)
    window.of(features, context).copy_(patch)
    features = layer(features)
    if isinstance(layer, nn.Conv2d):
        return changed.of(features, context), changed
    top, left = context.top // 2, context.left // 2
    return features, _Window(top, left, top + features.shape[2], left + features.shape[3])


def _unit(features: Tensor) -> Tensor:
    return features / (torch.linalg.vector_norm(features, dim=1, keepdim=True) + 1e-10)
