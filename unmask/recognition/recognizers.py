"""Face recognisers: each takes aligned chips to embeddings. They run in full precision, like every metric."""

import pkgutil
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike

from data_synth.landmarks import Points, five_points
from unmask.conventions import Pixels, to_signed
from unmask.devices import full_float32, pick_device
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame
from unmask.io.extras import package_folder, require
from unmask.io.hub import HUB, locate_file
from unmask.networks.dlib_resnet import DlibResNet
from unmask.recognition.onnx_graph import OnnxGraph

# Eye centres, nose tip and mouth corners, as fractions of the chip's side.
TEMPLATES = {
    "arcface": np.array([(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)]) / 112,
    "dlib": np.array([(47.6, 46.5), (100.4, 46.5), (74, 76.6), (50.4, 103), (97.6, 103)]) / 150,
}
_ONNX_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}


class Recognizer:
    """Any function from (N, size, size, 3) uint8 RGB chips to (N, D) embeddings, or the dotted name of one."""

    def __init__(
        self,
        function: Callable[[np.ndarray], ArrayLike] | str,
        name: str,
        size: int = 112,
        template: str | Sequence[Sequence[float]] = "arcface",
    ) -> None:
        try:
            self.function = pkgutil.resolve_name(function) if isinstance(function, str) else function
        except (ImportError, AttributeError, ValueError) as error:
            raise UnmaskError(f"cannot import {function}: {error}") from error
        self.name, self.size = name, size
        fractions = TEMPLATES.get(template) if isinstance(template, str) else np.array(template, float)
        if fractions is None or fractions.shape != (5, 2):
            raise UnmaskError(f"template must be {', '.join(TEMPLATES)} or five [x, y] fractions of the side")
        self.template = fractions * size

    def chip(self, pixels: Pixels, landmarks: Points) -> Pixels:
        return Frame.fitting(five_points(landmarks), self.template, self.size).crop(pixels, self.size)

    def __call__(self, chips: Sequence[Pixels]) -> np.ndarray:
        """Unit vectors, (N, D) float32."""
        with full_float32():
            found = self.function(np.stack(chips))
        embeddings = np.asarray(found.detach().cpu() if isinstance(found, torch.Tensor) else found, np.float32)
        if embeddings.ndim != 2 or len(embeddings) != len(chips) or not np.isfinite(embeddings).all():
            raise UnmaskError(f"{self.name} gave NaN or the wrong shape, {embeddings.shape}, for {len(chips)} faces")
        return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-12)


def dlib_network() -> DlibResNet:
    models = package_folder("face_recognition_models") / "models"
    with torch.random.fork_rng([]):
        return DlibResNet((models / "dlib_face_recognition_resnet_model_v1.dat").read_bytes())


def dlib(device: str = "auto") -> Recognizer:
    place = pick_device(device)
    network = dlib_network().to(place, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return Recognizer(lambda chips: network(to_signed(torch.from_numpy(chips).to(place))), "dlib", 150, "dlib")


def onnx(
    path: str,
    name: str,
    size: int = 112,
    template: str | Sequence[Sequence[float]] = "arcface",
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    bgr: bool = False,
) -> Recognizer:
    """A file or `hf://owner/name/file.onnx`. It is fed (levels - mean) / std, channels first or last as it asks.

    Both are 127.5 by default, or 0 and 1 for a model that normalises inside its graph.
    """
    runtime = require("onnxruntime", "onnx")
    file = locate_file(path)
    try:
        graph = OnnxGraph(file)
        if path.startswith(HUB):
            for sibling in graph.external_files():
                locate_file(f"{path.rpartition('/')[0]}/{sibling}")
        session = runtime.InferenceSession(file, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        raise UnmaskError(f"cannot load {path}: {str(error).splitlines()[0]}") from error
    entry = session.get_inputs()[0]
    if len(entry.shape) != 4 or any(isinstance(side, int) and side not in (3, size) for side in entry.shape[1:]):
        raise UnmaskError(f"{path} takes the shape {entry.shape}, which is no picture of recognizer.size={size}")
    if (dtype := _ONNX_TYPES.get(entry.type)) is None:
        raise UnmaskError(f"{path} takes {entry.type}; expected one of {', '.join(_ONNX_TYPES)}")
    if mean is None or std is None:
        usual = (0, 1) if dtype is np.uint8 or graph.normalises(entry.name) else (127.5, 127.5)
        mean, std = usual[0] if mean is None else mean, usual[1] if std is None else std

    def embed(chips: np.ndarray) -> np.ndarray:
        batch = ((chips[..., :: -1 if bgr else 1] - np.array(mean)) / np.array(std)).astype(dtype)
        batch = batch if entry.shape[3] == 3 else batch.transpose(0, 3, 1, 2)
        parts = batch[:, None] if entry.shape[0] == 1 else [batch]
        return np.vstack([session.run(None, {entry.name: part})[0].reshape(len(part), -1) for part in parts])

    return Recognizer(embed, name, size, template)
