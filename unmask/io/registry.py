"""Every third-party weight file: where its publisher keeps it, its checksum, and how to supply it offline."""

import hashlib
import os
import shutil
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from unmask.errors import UnmaskError
from unmask.io.files import atomic_write, cache_folder

WEIGHTS_DIR_VARIABLE = "UNMASK_WEIGHTS_DIR"


class MissingWeightsError(UnmaskError):
    """Weights that cannot be had; the message says how to supply them."""


class DownloadError(MissingWeightsError):
    """The publisher cannot be reached. A file with the wrong checksum is not this."""


@dataclass(frozen=True)
class Weights:
    """`filename` is its name in a user's folder; `source` is a hub repository or an address."""

    title: str
    filename: str
    source: str
    sha256: str  # the whole digest, or as much of its start as the publisher gives

    @property
    def on_hub(self) -> bool:
        return "://" not in self.source


_GITHUB = "https://raw.githubusercontent.com"
REGISTRY = {
    "vgg16": Weights(
        "VGG16, ImageNet (torchvision)",
        "vgg16.tv_in1k.safetensors",
        "timm/vgg16.tv_in1k",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    ),
    "resnet18": Weights(
        "ResNet-18, ImageNet (torchvision)",
        "resnet18.tv_in1k.safetensors",
        "timm/resnet18.tv_in1k",
        "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81",
    ),
    "dinov2": Weights(
        "DINOv2 ViT-S/14 (Oquab et al. 2023)",
        "vit_small_patch14_dinov2.lvd142m.safetensors",
        "timm/vit_small_patch14_dinov2.lvd142m",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    ),
    "inception": Weights(
        "Inception-v3 of 2015-12-05 (torch-fidelity's port)",
        "weights-inception-2015-12-05-6726825d.pth",
        "https://github.com/toshas/torch-fidelity/releases/download/v0.2.0/weights-inception-2015-12-05-6726825d.pth",
        "6726825d",
    ),
    "yunet": Weights(
        "YuNet face detector (Wu et al. 2023)",
        "yunet_n_dynamic.onnx",
        f"{_GITHUB}/ShiqiYu/libfacedetection.train/0047ac24afb1a50a0c6105001c89d1b5b805dbf1/onnx/yunet_n_dynamic.onnx",
        "104ee26c71d5c270ce79a6b3dced91c91013260d29a6bf18f9296c5b8c4c2b12",
    ),
    "niqe": Weights(
        "NIQE's pristine model (Mittal et al. 2013)",
        "niqe_pris_params.npz",
        f"{_GITHUB}/XPixelGroup/BasicSR/8d56e3a045f9fb3e1d8872f92ee4a4f07f886b0a/basicsr/metrics/niqe_pris_params.npz",
        "2a7c182a68c9e7f1b2e2e5ec723279d6f65d912b6fcaf37eb2bf03d7367c4296",
    ),
    "brisque": Weights(
        "BRISQUE's regressor (Mittal et al. 2012)",
        "brisque_allmodel.txt",
        f"{_GITHUB}/dsoellinger/blind_image_quality_toolbox/4d12c43c77bba538f684df0b62621e9350854c43/%2Bbrisque/allmodel",
        "8b04d6045f1b27261610c8ab1730fdcc14ec80bfab0f1ab5f703bbc2927314de",
    ),
}


def fetch(name: str, weights_dir: str | Path | None = None) -> Path:
    """The checked file: from `weights_dir` (or $UNMASK_WEIGHTS_DIR) if it is there, else cached or downloaded."""
    weights = REGISTRY[name]
    folder = weights_dir or os.environ.get(WEIGHTS_DIR_VARIABLE)
    if folder and not Path(folder).is_dir():
        raise UnmaskError(f"there is no weights folder {folder}")
    if folder and (supplied := Path(folder, weights.filename)).exists():
        return _checked(supplied, weights)
    try:
        return _checked(_from_hub(weights), weights) if weights.on_hub else _from_address(weights)
    except (OSError, HTTPException) as error:
        origin = f"model.safetensors from the hub's {weights.source}" if weights.on_hub else weights.source
        raise DownloadError(
            f"could not download {weights.title}: save {origin} as {weights.filename} in a folder, "
            f"and name it with weights_dir= or {WEIGHTS_DIR_VARIABLE}"
        ) from error


def describe(name: str) -> str:
    """The provenance of an entry, for reports."""
    weights = REGISTRY[name]
    return f"{weights.title}: {weights.filename}, SHA-256 {weights.sha256[:12]}"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checked(path: Path, weights: Weights) -> Path:
    if not sha256(path).startswith(weights.sha256):
        raise MissingWeightsError(
            f"{path} is cut or is not {weights.title}: its SHA-256 should start with {weights.sha256[:12]}; "
            f"get it again from {weights.source}"
        )
    return path


def _from_hub(weights: Weights) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The checksum pins the content, so a cached copy needs no word with the hub.
    cached = try_to_load_from_cache(weights.source, "model.safetensors")
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(weights.source, "model.safetensors"))
    except Exception as error:  # the errors of its HTTP library are not OSErrors
        raise ConnectionError(str(error)) from error


def _from_address(weights: Weights) -> Path:
    from huggingface_hub import constants

    path = cache_folder() / weights.filename
    if path.exists():
        return _checked(path, weights)
    if constants.HF_HUB_OFFLINE:
        raise ConnectionError("HF_HUB_OFFLINE is set")
    with atomic_write(path) as temporary:
        with urllib.request.urlopen(weights.source, timeout=10) as response, temporary.open("wb") as file:
            shutil.copyfileobj(response, file)
        _checked(temporary, weights)
    return path
