"""Tuning the generator so that a recogniser finds the filled face near the bare one."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.conventions import to_signed
from unmask.networks.generator import Generator
from unmask.recognition.recognizers import TEMPLATES, dlib_network
from unmask.training.data.batch_augment import BatchRng, relight
from unmask.training.task import Batch
from unmask.training.tasks.inpainting import Inpainting

CHIP = 150


class Identity(Inpainting):
    centre: Tensor
    seen: Tensor

    def __init__(self, model: Generator, weights: Mapping[str, float], **options: Any) -> None:
        super().__init__(model, weights, **options)
        model.config["trained_against"] = ["dlib"]
        self.recognizer = dlib_network()
        self.register_buffer("centre", torch.zeros(128))
        self.register_buffer("seen", torch.zeros(()))

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        """Only the light varies: a bent face would be someone else's."""
        return batch | self.drafts(rng) | {"pixels": relight(batch["pixels"], rng, self.variety)}

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        scores, pictures = super().validate(model, batch)
        result, truth = pictures.chunk(3, 3)[1], to_signed(batch["pixels"])
        scores["identity"] = self._distance(self._embed(truth, batch), self._embed(result, batch))
        return scores | {"error": scores["error"] + self.weights["identity"] * scores["identity"]}, pictures

    def fill_terms(self, truth: Tensor, result: Tensor, batch: Batch) -> dict[str, Tensor]:
        bare = self._embed(truth, batch)
        self.seen += 1
        self.centre.lerp_(bare.mean(0), (1 / self.seen).clamp(min=0.002))
        return super().fill_terms(truth, result, batch) | {"identity": self._distance(bare, self._embed(result, batch))}

    def _distance(self, bare: Tensor, filled: Tensor) -> Tensor:
        """Measured from the mean face; otherwise the safest fill is everyone's, which tells no one apart."""
        return 1 - F.cosine_similarity(bare - self.centre, filled - self.centre).mean()

    def _embed(self, images: Tensor, batch: Batch) -> Tensor:
        return self.recognizer(chips(images, batch["points"]))


def chips(images: Tensor, points: Tensor) -> Tensor:
    """`Recognizer.chip` with gradients: the least-squares similarity from the template to (N, 5, 2) points."""
    with torch.autocast(images.device.type, enabled=False):
        template = (2 * points.new_tensor(TEMPLATES["dlib"].tolist()) * CHIP + 1) / CHIP - 1
        points = (2 * points + 1) / images.shape[-1] - 1
        x, y = (template - template.mean(0)).T
        u, v = (points - points.mean(1, keepdim=True)).unbind(2)
        cos, sin = (part.sum(1) / (x * x + y * y).sum() for part in (x * u + y * v, x * v - y * u))
        linear = torch.stack([cos, -sin, sin, cos], 1).view(-1, 2, 2)
        matrices = torch.cat([linear, (points.mean(1) - linear @ template.mean(0))[..., None]], 2)
        grid = F.affine_grid(matrices, [len(images), 3, CHIP, CHIP], align_corners=False)
        sampled = F.grid_sample(images.float(), grid, padding_mode="border", align_corners=False)
    return sampled.contiguous(memory_format=torch.channels_last)
