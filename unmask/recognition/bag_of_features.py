"""After Hariri 2022: ImageNet features of the face above the mask, pooled by a bag of features with an RBF kernel."""

from collections.abc import Sequence

import numpy as np
import torch
from safetensors.torch import load_file
from scipy.cluster.vq import kmeans2
from torch import Tensor, nn
from torch.nn import functional as F

from data_synth.landmarks import Points
from unmask.conventions import Pixels, to_signed
from unmask.io.registry import fetch
from unmask.recognition.interface import TorchRecognizer

NAME, SIZE, WORDS = "Hariri", 224, 60
CODEBOOK_FACES = 64


def imagenet_trunk() -> nn.Module:
    """ResNet-18 up to its last feature map."""
    import timm

    with torch.random.fork_rng([]):
        trunk = timm.create_model("resnet18", num_classes=0, global_pool="")
    trunk.load_state_dict({key: x for key, x in load_file(fetch("resnet18")).items() if not key.startswith("fc.")})
    return trunk


class BagOfFeatures(nn.Module):
    words: Tensor
    mean: Tensor
    std: Tensor

    def __init__(self, trunk: nn.Module) -> None:
        from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

        super().__init__()
        self.trunk, self.rows, self.sigma = trunk, SIZE, 1.0
        self.register_buffer("words", torch.empty(0))
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1))

    def features(self, chips: Tensor) -> Tensor:
        """(N, places, C) unit vectors."""
        return F.normalize(self.trunk(((chips[:, :, : self.rows] + 1) / 2 - self.mean) / self.std)).flatten(2).mT

    def fit(self, chips: Tensor, seed: int) -> None:
        """The codebook, by k-means. The kernel's width is the usual gap between the two nearest words."""
        features = self.features(chips).flatten(0, 1)
        points = np.unique(features.cpu().numpy(), axis=0)
        words, _ = kmeans2(points, min(WORDS, len(points) // 2), minit="++", rng=np.random.default_rng(seed))
        self.words = torch.from_numpy(words).to(features)
        self.sigma = float(torch.cdist(features, self.words).topk(2, largest=False).values.diff().mean())

    def forward(self, chips: Tensor) -> Tensor:
        """Root histograms, so that their cosine is the Bhattacharyya coefficient."""
        return (-torch.cdist(self.features(chips), self.words[None]) / self.sigma).softmax(2).mean(1).sqrt()


def hariri(
    trunk: nn.Module, faces: Sequence[tuple[Pixels, Points]], cut: float, seed: int = 0, device: str = "auto"
) -> TorchRecognizer:
    """The codebook is fitted to these faces, with no labels. `cut` is in eye distances below the eyes."""
    network = BagOfFeatures(trunk)
    recognizer = TorchRecognizer(network, NAME, SIZE, device=device)
    network.rows = recognizer.row_below_eyes(cut)
    chips = torch.from_numpy(np.stack([recognizer.chip(*face) for face in faces]))
    network.fit(to_signed(chips.to(network.mean.device)), seed)
    return recognizer
