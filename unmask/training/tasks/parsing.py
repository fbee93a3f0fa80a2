"""Training the parser that gives layouts to photos without parsing maps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from torch import Tensor, cat, nn
from torch.nn import functional as F

from data_synth.landmarks import transform
from unmask.conventions import to_signed
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame
from unmask.networks.dinov2 import BLOCKS, TOKEN_WIDTH
from unmask.networks.layouts import UNKNOWN, colour_layout, one_hot
from unmask.networks.parser import SIZE, Parser
from unmask.training.data.augment import crop_face, degrade, recolour
from unmask.training.data.face_cache import TrainingFace
from unmask.training.data.faces import FaceSet, load_faces
from unmask.training.losses.layout import cross_entropy_and_dice
from unmask.training.task import Batch, Example, Task

RIVALS = 6


@dataclass(frozen=True)
class ParsedFaces:
    """Sets with parsing maps are sharp, loose and mostly frontal; these examples are made to look like other sets."""

    faces: FaceSet

    def __len__(self) -> int:
        return len(self.faces)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        face = self.faces.most_turned(rng, RIVALS) if rng.random() < 0.5 else self.faces[index]
        face = _recropped(face, rng)
        face, _ = crop_face(face, Frame.of_landmarks(face.landmarks).jittered(rng, 0.04), SIZE, rng.random() < 0.5)
        pixels = recolour(face.pixels, rng, 1.2)
        layout = np.full((SIZE // 2,) * 2, UNKNOWN, np.uint8) if face.parts is None else face.parts
        return {"pixels": degrade(pixels, rng, 0.4) if rng.random() < 0.6 else pixels, "layout": layout}


def _recropped(face: TrainingFace, rng: np.random.Generator) -> TrainingFace:
    """Stretched, sheared, and cut as tightly as a detector would."""
    linear = np.eye(2) + rng.normal(0, [[0.12, 0.06], [0.03, 0]])
    points = face.landmarks @ linear.T
    margins = np.ptp(points[:, 1]) * rng.uniform([[0.03, 0.2], [0.03, 0.03]], 0.7)
    low, high = points.min(0) - margins[0], points.max(0) + margins[1]
    matrix, size = np.column_stack([linear, -low]), (high - low).astype(int).tolist()
    if face.parts is not None:
        face = replace(face, parts=cv2.warpAffine(face.parts, matrix, size, None, cv2.INTER_NEAREST, 0, (UNKNOWN,)))
    pixels = cv2.warpAffine(face.pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    return TrainingFace(pixels, transform(face.landmarks, matrix), parts=face.parts)


def examples(data: Mapping[str, Any], require_maps: bool = True) -> tuple[ParsedFaces, ParsedFaces]:
    training, validation = load_faces(size=SIZE, **data)
    if require_maps and all(training[index].parts is None for index in range(len(training))):
        raise UnmaskError("the parser learns from parsing maps: put them in ROOT-parsing, beside data.root")
    return ParsedFaces(training), ParsedFaces(validation)


class Parsing(Task):
    def __init__(self, model: Parser, tokens: nn.Module | None) -> None:
        """Without `tokens`, the decoder sees the pixels alone."""
        super().__init__()
        self.model, self.tokens = model, tokens

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return {"layout": cross_entropy_and_dice(self._parse(self.model, batch), one_hot(batch["layout"]))}

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        logits, truth = self._parse(model, batch), batch["layout"]
        accuracy = (logits.argmax(1) == truth).sum() / (truth != UNKNOWN).sum().clamp(min=1)
        pictures = [F.avg_pool2d(to_signed(batch["pixels"]), 2), colour_layout(logits.argmax(1)), colour_layout(truth)]
        return {"error": cross_entropy_and_dice(logits, one_hot(truth)), "accuracy": accuracy}, cat(pictures, 3)

    def _parse(self, model: nn.Module, batch: Batch) -> Tensor:
        images = to_signed(batch["pixels"])
        tokens = self.tokens(images) if self.tokens else images.new_zeros(len(images), len(BLOCKS) * TOKEN_WIDTH, 1, 1)
        return model(images, tokens)
