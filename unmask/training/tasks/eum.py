"""Training an EUM on a frozen recogniser's embeddings, with the self-restrained triplet loss (Boutros et al. 2022)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from unmask.faces.face import Face
from unmask.faces.finder import FaceAnalyser
from unmask.networks.eum import EUM
from unmask.recognition.interface import Recognizer
from unmask.training.data.faces import FaceSet, load_faces
from unmask.training.data.masked_people import CACHED_SIZE, put_mask_on
from unmask.training.task import Batch, Example, Task

BATCH = 16


@dataclass(frozen=True)
class Triplets:
    bare: np.ndarray
    masked: np.ndarray
    people: np.ndarray

    def __len__(self) -> int:
        return len(self.bare)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        others = rng.integers(len(self), size=16)
        other = others[(self.people[others] != self.people[index]).argmax()]
        return {"masked": self.masked[index], "bare": self.bare[index], "other": self.bare[other]}


def embed_faces(faces: FaceSet, recognizer: Recognizer, most: int) -> Triplets:
    chosen, parts = np.random.default_rng(0).permutation(len(faces))[:most], []
    analyser = FaceAnalyser()
    for first in tqdm(range(0, len(chosen), BATCH), "embedding", disable=None, leave=False):
        bare = {index: faces[index] for index in chosen[first : first + BATCH]}
        masked = [(put_mask_on(x, np.random.default_rng(i))[0], Face.around(x.landmarks)) for i, x in bare.items()]
        chips = []
        # Landmarks under a mask are the segmenter's guess, as they are when the EUM is used.
        for face, (pixels, _), guess in zip(bare.values(), masked, analyser.read(masked), strict=True):
            chips += [recognizer.chip(face.pixels, face.landmarks), recognizer.chip(pixels, guess.landmarks)]
        parts.append(recognizer(chips))
    embeddings = np.vstack(parts)
    return Triplets(embeddings[::2], embeddings[1::2], faces.people[chosen])


def examples(data: Mapping[str, Any], recognizer: Recognizer, most: int) -> tuple[Triplets, Triplets]:
    training, validation = load_faces(size=CACHED_SIZE, **data)
    return embed_faces(training, recognizer, most), embed_faces(validation, recognizer, most)


def network(recognizer: Recognizer, residual: bool = False) -> EUM:
    return EUM(recognizer.width, recognizer.name, residual)


def self_restrained_triplet(anchor: Tensor, positive: Tensor, negative: Tensor, margin: float) -> Tensor:
    """Once anchors are as far from strangers as bare faces are, only the pull toward the positive is left."""
    d1, d2, d3 = ((a - b).square().sum(1) for a, b in ((anchor, positive), (anchor, negative), (positive, negative)))
    return F.relu(d1 - torch.where(d2.mean() < d3.mean(), d2, d3.mean()) + margin).mean()


def contrastive_loss(anchor: Tensor, positive: Tensor, scale: float) -> Tensor:
    """Each anchor must pick its positive out of the batch, and the reverse. False matches come from the nearest few."""
    logits = scale * anchor @ positive.T
    return -(logits.log_softmax(0) + logits.log_softmax(1)).diagonal().mean() / 2


class SelfRestrainedTriplet(Task):
    def __init__(self, model: EUM, margin: float, contrastive: float = 0, scale: float = 60) -> None:
        """`contrastive` weighs a softmax over the batch, whose cosines are multiplied by `scale`."""
        super().__init__()
        self.model, self.margin, self.contrastive, self.scale = model, margin, contrastive, scale

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        unmasked = self.model(batch["masked"])
        terms = {"triplet": self_restrained_triplet(unmasked, batch["bare"], batch["other"], self.margin)}
        if self.contrastive:
            terms["contrastive"] = self.contrastive * contrastive_loss(unmasked, batch["bare"], self.scale)
        return terms

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """The picture has a row for each of the masked, unmasked and bare embeddings."""
        masked, bare, unmasked = batch["masked"], batch["bare"], model(batch["masked"])
        scores = {
            "error": (unmasked - bare).square().sum(1).mean(),
            "masked_error": (masked - bare).square().sum(1).mean(),
        }
        if self.contrastive:  # the squared error alone would choose the model that makes everyone average
            scores |= {"squared_error": scores["error"], "error": contrastive_loss(unmasked, bare, self.scale)}
        stripes = torch.stack([masked, unmasked, bare], 1) * bare.shape[1] ** 0.5 / 2
        return scores, F.interpolate(stripes[:, None].expand(-1, 3, -1, -1), scale_factor=(16, 3))
