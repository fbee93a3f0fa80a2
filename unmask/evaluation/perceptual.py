"""LPIPS-VGG of several results against one truth, whose features are computed once."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path

import lpips
import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor

from unmask.conventions import Mask, Pixels, to_signed
from unmask.evaluation.catalog import Score
from unmask.evaluation.pixelwise import EMPTY_HOLE

_MIN_SIDE = 16  # VGG halves the picture four times
_MAX_PIXELS = 2048 * 2048  # its features take about 1.5 kB a pixel


def load_lpips(vgg16: Path) -> lpips.LPIPS:
    """The authors' module on the registry's VGG16, in place of the copy that torchvision would download."""
    with warnings.catch_warnings(action="ignore"), torch.device("meta"):  # skip initialising 138M parameters
        network = lpips.LPIPS(net="vgg", pretrained=False, pnet_rand=True, verbose=False)
    network.scaling_layer = lpips.ScalingLayer()
    heads = torch.load(Path(lpips.__file__).parent / "weights/v0.1/vgg.pth", map_location="cpu", weights_only=True)
    for index, head in enumerate(network.lins):
        head.load_state_dict({"model.1.weight": heads[f"lin{index}.model.1.weight"]}, assign=True)
    with safe_open(vgg16, "pt") as file:
        # slice3.10.weight is features.10.weight
        trunk = {key: file.get_tensor(f"features.{key.partition('.')[2]}") for key in network.net.state_dict()}
    network.net.load_state_dict(trunk, assign=True)
    return network.requires_grad_(False).eval()


class Lpips:
    def __init__(self, vgg16: Path, device: str = "cpu") -> None:
        self.network = load_lpips(vgg16).to(device, memory_format=torch.channels_last)
        self.device = device

    @torch.inference_mode()
    def __call__(self, results: Sequence[Pixels], truth: Pixels, hole: Mask | None) -> list[tuple[Score, Score]]:
        """For each result, the distance over the whole picture and over the hole."""
        size = truth.shape[:2]
        if min(size) < _MIN_SIDE or size[0] * size[1] > _MAX_PIXELS:
            return [(f"needs pictures from {_MIN_SIDE} px to 4 megapixels",) * 2] * len(results)
        inside = None if hole is None or not hole.any() else torch.tensor(hole, device=self.device)
        reference = self._unit_features(truth)
        scores: list[tuple[Score, Score]] = []
        for result in results:
            layers = zip(self.network.lins, self._unit_features(result), reference, strict=True)
            maps = [head(features.sub_(target).square_()) for head, features, target in layers]
            whole = sum(layer.mean().item() for layer in maps)
            if inside is None:
                scores.append((whole, EMPTY_HOLE))
            else:
                spatial = torch.stack([F.interpolate(layer, size, mode="bilinear")[0, 0] for layer in maps]).sum(0)
                scores.append((whole, spatial[inside].mean().item()))
        return scores

    def _unit_features(self, pixels: Pixels) -> list[Tensor]:
        image = self.network.scaling_layer(to_signed(torch.tensor(pixels[None], device=self.device)))
        layers = self.network.net(image.contiguous(memory_format=torch.channels_last))
        return [layer.div_(torch.linalg.vector_norm(layer, dim=1, keepdim=True) + 1e-10) for layer in layers]
