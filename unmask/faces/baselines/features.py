"""A face as a vector: hand-made features from scikit-image, or those of a frozen ImageNet network."""

import functools
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from skimage import feature, transform
from torch.nn import functional as F
from torchvision.models import resnet18

from unmask.conventions import Pixels
from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.faces.face import Face
from unmask.faces.frame import Frame
from unmask.io.registry import fetch
from unmask.networks.trunk import GAIN, OFFSET

type Extractor = Callable[[Sequence[Pixels]], np.ndarray]  # crops to (N, D) float32

CROP_SIZE, MARGIN = 96, 1.2
HAAR_SIZE, HAAR_COUNT = 16, 1500
BATCH = 32


def face_frame(face: Face) -> Frame:
    return Frame(face.box.reshape(2, 2).mean(0), MARGIN * face.size, Frame.of_detection(face).angle)


def haar(crop: Pixels) -> np.ndarray:
    """Differences of rectangles (Viola and Jones 2001), on a crop of unit variance."""
    grey = _grey(crop, HAAR_SIZE).astype(np.float32)
    integral = transform.integral_image((grey - grey.mean()) / (grey.std() + 1))
    rectangles, kinds = _haar_rectangles()
    return feature.haar_like_feature(integral, 0, 0, HAAR_SIZE, HAAR_SIZE, kinds, rectangles)


@functools.cache
def _haar_rectangles() -> tuple[np.ndarray, np.ndarray]:
    """An even sample, since neighbours among the 30,000 say nearly the same."""
    rectangles, kinds = feature.haar_like_feature_coord(HAAR_SIZE, HAAR_SIZE)
    chosen = np.linspace(0, len(kinds) - 1, HAAR_COUNT).astype(int)
    return rectangles[chosen], kinds[chosen]


def lbp(crop: Pixels) -> np.ndarray:
    """Histograms of the 59 uniform local binary patterns (Ahonen et al. 2006), in 4 by 4 cells."""
    codes = feature.local_binary_pattern(_grey(crop, 48), 8, 1, "nri_uniform").astype(int)
    cells = np.arange(48) // 12
    return np.bincount((59 * (4 * cells[:, None] + cells) + codes).ravel(), minlength=16 * 59) / 12**2


def hog(crop: Pixels) -> np.ndarray:
    """Histograms of oriented gradients (Dalal and Triggs 2005), in 6 by 6 cells."""
    return feature.hog(_grey(crop, 48), 9, (8, 8), (2, 2))


HAND_MADE = {"haar": haar, "lbp": lbp, "hog": hog}


def extractor(name: str, runtime: Runtime) -> Extractor:
    if name == "resnet18":
        return _deep(runtime)
    if name not in HAND_MADE:
        raise UnmaskError(f"features must be {', '.join(HAND_MADE)} or resnet18, not {name}")
    return lambda crops: np.array([HAND_MADE[name](crop) for crop in crops], np.float32)


def _deep(runtime: Runtime) -> Extractor:
    """The last stage's features, averaged over the upper and over the lower face, at unit length."""
    network = resnet18()
    network.load_state_dict(load_file(fetch("resnet18")))
    stages = runtime.prepare(torch.nn.Sequential(*list(network.children())[:-2]))

    def extract(crops: Sequence[Pixels]) -> np.ndarray:
        with runtime.inference():
            batches = (runtime.images(crops[first : first + BATCH]) for first in range(0, len(crops), BATCH))
            maps = torch.cat([stages(GAIN * images + OFFSET) for images in batches]).float()
        return F.normalize(F.adaptive_avg_pool2d(maps, (2, 1)).flatten(1)).cpu().numpy()

    return extract


def _grey(crop: Pixels, size: int) -> np.ndarray:
    return cv2.resize(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), (size, size), interpolation=cv2.INTER_AREA)
