"""The recognisers that `recognizer=` chooses among. They are evaluated in full precision, like every metric."""

import copy
import pickle
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from unmask.errors import UnmaskError
from unmask.io.extras import package_folder
from unmask.io.hub import HUB, locate_file
from unmask.io.onnx import open_onnx
from unmask.io.pickled import read_tensors
from unmask.io.stored import read_stored
from unmask.networks.dlib_resnet import DlibResNet
from unmask.networks.face_embedder import FaceEmbedder, make_trunk
from unmask.recognition.interface import Recognizer, Template, TorchRecognizer
from unmask.recognition.onnx_graph import OnnxGraph

EDGEFACE = f"{HUB}Idiap/EdgeFace-XXS/edgeface_xxs.pt"
SCRATCH = "scratch"
_EDGENEXTS = {24: "edgenext_xx_small", 32: "edgenext_x_small", 48: "edgenext_small", 80: "edgenext_base"}  # by stem


def dlib(device: str = "auto") -> TorchRecognizer:
    models = package_folder("face_recognition_models") / "models"
    with torch.random.fork_rng([]):
        network = DlibResNet((models / "dlib_face_recognition_resnet_model_v1.dat").read_bytes())
    return TorchRecognizer(network, "dlib", 150, "dlib", device, "dlib")


def edgeface(weights: str | None = None, name: str = "edgeface", device: str = "auto") -> TorchRecognizer:
    """EdgeFace (George et al. 2024) of any size, which the file's shapes tell."""
    source = weights or EDGEFACE
    state = {key.removeprefix("model."): value for key, value in _read_state(source).items()}
    for layer in [key.removesuffix(".linear1.weight") for key in state if key.endswith(".linear1.weight")]:
        # The gamma variants factor each linear layer into two.
        state[f"{layer}.weight"] = state.pop(f"{layer}.linear2.weight") @ state.pop(f"{layer}.linear1.weight")
        state[f"{layer}.bias"] = state.pop(f"{layer}.linear2.bias")
    if (architecture := _EDGENEXTS.get(len(state.get("stem.0.weight", ())))) is None:
        raise UnmaskError(f"{source} is not an EdgeFace model; for another network use recognizer=module")
    with torch.random.fork_rng([]):
        network = make_trunk(architecture, 512)
    return TorchRecognizer(_filled(network, state, source), name, device=device, architecture=architecture)


def module(
    network: nn.Module | None,
    weights: str | None = None,
    name: str | None = None,
    size: int = 112,
    template: Template = "arcface",
    device: str = "auto",
) -> TorchRecognizer:
    """A user's own module. Without `weights`, it keeps those that it was built with."""
    if not isinstance(network, nn.Module):
        raise UnmaskError("name your nn.Module: recognizer.network='{_target_: my_module.MyNetwork}'")
    if weights:
        _filled(network, _read_state(weights), weights)
    return TorchRecognizer(network, name or type(network).__name__, size, template, device)


def scratch(architecture: str, width: int, size: int, device: str = "auto") -> TorchRecognizer:
    return TorchRecognizer(make_trunk(architecture, width), SCRATCH, size, device=device, architecture=architecture)


def trained(
    weights: str | Path, name: str | None = None, device: str = "auto", base: Recognizer | None = None
) -> TorchRecognizer:
    """A run of a mask-robust recipe. One that started from a user's own module needs that as `base`."""
    trunk = None
    if isinstance(base, TorchRecognizer):
        config = read_stored(weights, FaceEmbedder)[1]["config"]
        if config.get("architecture") is None and config.get("started_from") == base.name:
            trunk = copy.deepcopy(base.network).cpu()
    network = FaceEmbedder.from_pretrained(weights, trunk=trunk)
    recognizer = TorchRecognizer(network, name or Path(weights).name, network.size, network.config["template"], device)
    recognizer.started_from = network.config["started_from"]
    return recognizer


def differentiable(recognizer: Recognizer | str) -> TorchRecognizer:
    """A recogniser as it is, or the one that text names: `dlib`, `edgeface` or a run's folder."""
    if isinstance(recognizer, str):
        return dlib() if recognizer == "dlib" else edgeface() if recognizer == "edgeface" else trained(recognizer)
    if not isinstance(recognizer, TorchRecognizer):
        name = getattr(recognizer, "name", recognizer)
        raise UnmaskError(f"{name} gives no gradients; training takes recognizer=dlib, edgeface, module or trained")
    return recognizer


def _read_state(source: str) -> dict[str, Tensor]:
    """A state dict, as safetensors or as `torch.save` wrote it; no code in the file is run."""
    try:
        file = locate_file(source)
    except UnmaskError as error:
        raise UnmaskError(f"{error}; download it, and name the file with recognizer.weights=") from error
    try:
        state = load_file(file) if file.suffix == ".safetensors" else read_tensors(file)
        state = state.get("state_dict", state)  # type: ignore[assignment]
        return {key.removeprefix("module."): value for key, value in state.items()}
    except (OSError, SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, AttributeError) as error:
        raise UnmaskError(f"cannot read tensors from {source}: {' '.join(str(error).split())[:200]}") from error


def _filled(network: nn.Module, state: dict[str, Tensor], source: str) -> nn.Module:
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        raise UnmaskError(f"{source} does not fit the network: {' '.join(str(error).split())[:200]}") from error
    return network


def onnx(
    path: str,
    name: str,
    size: int = 112,
    template: Template = "arcface",
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    bgr: bool = False,
) -> Recognizer:
    """A file or `hf://owner/name/file.onnx`. It is fed (levels - mean) / std, channels first or last as it asks.

    Both are 127.5 by default, or 0 and 1 for a model that normalises inside its graph.
    """
    model = open_onnx(path)
    session = model.session
    entry = session.get_inputs()[0]
    if len(entry.shape) != 4 or any(isinstance(side, int) and side not in (3, size) for side in entry.shape[1:]):
        raise UnmaskError(f"{path} takes the shape {entry.shape}, which is no picture of recognizer.size={size}")
    dtype = model.dtypes[entry.name]
    if mean is None or std is None:
        usual = (0, 1) if dtype is np.uint8 or OnnxGraph(model).normalises(entry.name) else (127.5, 127.5)
        mean, std = usual[0] if mean is None else mean, usual[1] if std is None else std

    def embed(chips: np.ndarray) -> np.ndarray:
        batch = ((chips[..., :: -1 if bgr else 1] - np.array(mean)) / np.array(std)).astype(dtype)
        batch = batch if entry.shape[3] == 3 else batch.transpose(0, 3, 1, 2)
        parts = batch[:, None] if entry.shape[0] == 1 else [batch]
        return np.vstack([session.run(None, {entry.name: part})[0].reshape(len(part), -1) for part in parts])

    return Recognizer(embed, name, size, template)
