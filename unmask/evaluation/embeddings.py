"""The networks whose features the distribution distances compare: pictures of one size -> float32 (N, D)."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from unmask.conventions import Pixels
from unmask.evaluation.inputs import as_pixels
from unmask.io.pickled import read_tensors


class InceptionFeatures:
    """torch-fidelity's network and resizer, the ones inside torchmetrics' FID and KID."""

    def __init__(self, weights: Path, device: str = "cpu") -> None:
        from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

        # torch-fidelity unpickles whatever it is given, so it is given only what a safe load let through.
        tensors = io.BytesIO()
        torch.save(read_tensors(weights), tensors)
        tensors.seek(0)
        network = FeatureExtractorInceptionV3("inception-v3-compat", ["2048"], tensors)
        self.network, self.device = network.eval().to(device, memory_format=torch.channels_last), device

    @torch.inference_mode()
    def __call__(self, pictures: Sequence[Pixels]) -> np.ndarray:
        return self.network(_batch(pictures, self.device))[0].cpu().numpy()


class Dinov2Features:
    def __init__(self, weights: Path, device: str = "cpu") -> None:
        from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

        from unmask.networks.dinov2 import load_dinov2

        self.network, self.device = load_dinov2(weights, 224).to(device), device
        self.mean = torch.tensor(IMAGENET_DEFAULT_MEAN, device=device).view(3, 1, 1)
        self.std = torch.tensor(IMAGENET_DEFAULT_STD, device=device).view(3, 1, 1)

    @torch.inference_mode()
    def __call__(self, pictures: Sequence[Pixels]) -> np.ndarray:
        images = F.interpolate(_batch(pictures, self.device) / 255, 224, mode="bicubic", antialias=True).clamp(0, 1)
        # A copy, or each class token would keep all 257 tokens alive.
        return self.network((images - self.mean) / self.std).cpu().numpy().copy()


def _batch(pictures: Sequence[Pixels], device: str) -> torch.Tensor:
    return torch.from_numpy(np.stack(list(map(as_pixels, pictures)))).to(device).permute(0, 3, 1, 2)
