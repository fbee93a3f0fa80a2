"""What a recogniser is: a function of aligned chips, with the size and the template that it was trained on."""

import pkgutil
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional as F

from data_synth.landmarks import Points, five_points
from unmask.conventions import Pixels, to_signed
from unmask.devices import full_float32, pick_device
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame

# Eye centres, nose tip and mouth corners, as fractions of the chip's side.
TEMPLATES = {
    "arcface": np.array([(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)]) / 112,
    "dlib": np.array([(47.6, 46.5), (100.4, 46.5), (74, 76.6), (50.4, 103), (97.6, 103)]) / 150,
}
Template = str | Sequence[Sequence[float]]


class Recognizer:
    """Any function from (N, size, size, 3) uint8 RGB chips to (N, D) embeddings, or the dotted name of one."""

    started_from: str | None = None  # the recogniser that it was fine-tuned from

    def __init__(
        self,
        function: Callable[[np.ndarray], ArrayLike] | str,
        name: str,
        size: int = 112,
        template: Template = "arcface",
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

    @property
    def lineage(self) -> set[str]:
        """A method that was trained against any of these is flattered by this one."""
        return {self.name, self.started_from or self.name}

    @property
    def width(self) -> int:
        return self([np.zeros((self.size, self.size, 3), np.uint8)]).shape[1]

    def row_below_eyes(self, distances: float) -> int:
        """The chip's row that lies this many eye distances below the eyes."""
        left, right = self.template[:2]
        return round(left[1] + distances * (right[0] - left[0]))

    def chip(self, pixels: Pixels, landmarks: Points) -> Pixels:
        """From the face's 68 landmarks, or its five points."""
        points = landmarks if len(landmarks) == 5 else five_points(landmarks)
        return Frame.fitting(points, self.template, self.size).crop(pixels, self.size)

    def __call__(self, chips: Sequence[Pixels]) -> np.ndarray:
        """Unit vectors, (N, D) float32."""
        with full_float32():
            found = self.function(np.stack(chips))
        embeddings = np.asarray(found.detach().cpu() if isinstance(found, Tensor) else found, np.float32)
        if embeddings.ndim != 2 or len(embeddings) != len(chips) or not np.isfinite(embeddings).all():
            raise UnmaskError(f"{self.name} gave NaN or the wrong shape, {embeddings.shape}, for {len(chips)} faces")
        return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-12)


class TorchRecognizer(Recognizer):
    """A frozen module from (N, 3, size, size) RGB in [-1, 1] to (N, D), through which gradients reach the picture.

    It is no module itself, so a task that holds one neither saves it nor switches its batch norms to training.
    """

    def __init__(
        self,
        network: nn.Module,
        name: str,
        size: int = 112,
        template: Template = "arcface",
        device: str = "auto",
        architecture: str | None = None,
    ) -> None:
        """`architecture` is `dlib` or timm's name for it, from which a fine-tuned copy can be rebuilt."""
        super().__init__(self._embed_chips, name, size, template)
        self.network, self.architecture = network.eval().requires_grad_(False), architecture
        self._move(pick_device(device))

    def embed(self, images: Tensor, points: Tensor) -> Tensor:
        """(N, D) embeddings of the faces whose (N, 5, 2) points lie in these (N, 3, S, S) images."""
        if images.device != self.targets.device:
            self._move(images.device)
        return self._run(align(images, points, self.targets, self.size))

    def _move(self, device: torch.device) -> None:
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.targets = torch.tensor(self.template, dtype=torch.float32, device=device)

    def _embed_chips(self, chips: np.ndarray) -> Tensor:
        try:
            return self._run(to_signed(torch.from_numpy(chips).to(self.targets.device)))
        except RuntimeError as error:
            raise UnmaskError(f"{self.name} fails on chips of recognizer.size={self.size}: {error}") from error

    def _run(self, chips: Tensor) -> Tensor:
        embeddings = self.network(chips)
        if not isinstance(embeddings, Tensor):
            raise UnmaskError(f"{self.name} must give one (N, D) tensor, not a {type(embeddings).__name__}")
        return embeddings.float()


def align(images: Tensor, points: Tensor, targets: Tensor, size: int) -> Tensor:
    """`Recognizer.chip` with gradients: crops in which the (N, 5, 2) points lie nearest to the targets.

    Both are in pixels; the targets are (5, 2), or (N, 5, 2).
    """
    with torch.autocast(images.device.type, enabled=False):
        targets = ((2 * targets + 1) / size - 1).expand_as(points)
        points = (2 * points + 1) / images.shape[-1] - 1
        (x, y), (u, v) = ((p - p.mean(1, keepdim=True)).unbind(2) for p in (targets, points))
        cos, sin = (part.sum(1) / (x * x + y * y).sum(1) for part in (x * u + y * v, x * v - y * u))
        linear = torch.stack([cos, -sin, sin, cos], 1).view(-1, 2, 2)
        matrices = torch.cat([linear, points.mean(1)[..., None] - linear @ targets.mean(1)[..., None]], 2)
        grid = F.affine_grid(matrices, [len(images), images.shape[1], size, size], align_corners=False)
        sampled = F.grid_sample(images.float(), grid, padding_mode="border", align_corners=False)
    return sampled.contiguous(memory_format=torch.channels_last)
