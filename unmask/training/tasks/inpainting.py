"""Training the generator: its coarse stage alone, or both stages against two discriminators."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from data_synth.landmarks import NOSE_BASE, five_points
from unmask.conventions import to_signed
from unmask.faces.frame import Frame
from unmask.networks.generator import Generator
from unmask.networks.perceptual import Discriminator, VggFeatures, unit_length
from unmask.training.augment import crop_face, draw_hole, recolour
from unmask.training.faces import FaceSet, load_faces
from unmask.training.losses import adversarial, mean_within, ssim
from unmask.training.task import Batch, Example, Task


@dataclass(frozen=True)
class HoledFaces:
    faces: FaceSet
    size: int

    def __len__(self) -> int:
        return len(self.faces)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        face = self.faces[index]
        frame = Frame.of_landmarks(face.landmarks).jittered(rng, 0.02)
        if face.hole is None:  # drawn on the photo, so that past its edge the hole is smeared as a real one is
            face = replace(face, hole=draw_hole(face.pixels.shape[:2], face.landmarks, rng))
        face, inside = crop_face(face, frame, self.size, mirror=rng.random() < 0.5, sharp=True)
        hole = face.hole
        assert hole is not None
        return {
            "pixels": recolour(face.pixels, rng, 0.5),
            "hole": hole[None],
            "scored": (hole & inside)[None],
            # Where the full-size losses look: about the nose and mouth, at times the mask's edge.
            "focus": (face.landmarks[NOSE_BASE] / self.size + rng.normal((0, 0.05), 0.07)).astype(np.float32),
            "points": (five_points(face.landmarks) + rng.normal(0, 0.008 * self.size, (5, 2))).astype(np.float32),
        }


def examples(data: Mapping[str, Any], size: int) -> tuple[HoledFaces, HoledFaces]:
    training, validation = load_faces(size=size, **data)
    return HoledFaces(training, size), HoledFaces(validation, size)


class Inpainting(Task):
    """Losses on features see the lower face at half size, for structure, and one window at full size, for detail."""

    LOWER_FACE = (0.34375, 0.96875, 0.1875, 0.8125)  # top, bottom, left, right, as shares of the frame

    def __init__(
        self,
        model: Generator,
        weights: Mapping[str, float],
        features: VggFeatures | None = None,
        window: float = 0.3125,
        discriminator_width: int = 96,
        hole_discriminator_from: float = 0,
    ) -> None:
        """Without `features`, only the coarse stage is trained.

        `window` is a share of the frame's side, and `hole_discriminator_from` a share of the schedule.
        """
        super().__init__()
        self.model, self.weights, self.features, self.window = model, dict(weights), features, window
        self.hole_discriminator_from = hole_discriminator_from
        if features is None:
            model.refining.requires_grad_(False)
        else:
            self.whole = Discriminator(features.widths[2], discriminator_width, halvings=1)
            self.hole = Discriminator(features.widths[1], discriminator_width * 2 // 3, halvings=0)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        truth, scored = to_signed(batch["pixels"]), batch["scored"].float()
        small, result = self.model(truth, batch["hole"].float(), refine=self.features is not None)
        error = (small - F.avg_pool2d(truth, 2)).abs()
        terms = {"coarse_l1": mean_within(error, F.max_pool2d(scored, 2)).mean()}
        terms |= self.fill_terms(truth, torch.where(batch["scored"], result, truth), batch)
        return {name: term * self.weights.get(name, 1) for name, term in terms.items()}

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        truth, hole, scored = to_signed(batch["pixels"]), batch["hole"].float(), batch["scored"].float()
        result = torch.where(batch["scored"], model(truth, hole, refine=self.features is not None)[1], truth)
        psnr = 10 * torch.log10(4 / mean_within((result - truth) ** 2, scored).clamp(min=1e-6))
        scores = {"hole_psnr": psnr.mean(), "error": mean_within((result - truth).abs(), scored).mean()}
        if self.features is not None:
            scores["perceptual"] = self._compare(self._lower_face(truth), self._lower_face(result), 3)[0]
            scores["error"] = scores["error"] + scores["perceptual"]
        return scores, torch.cat([truth * (1 - hole), result, truth], 3)

    def fill_terms(self, truth: Tensor, result: Tensor, batch: Batch) -> dict[str, Tensor]:
        """The unweighted losses on the result at full size."""
        if self.features is None:
            return {}
        face, filled_face = self._lower_face(truth), self._lower_face(result)
        window, filled_window = self._windows(truth, batch["focus"]), self._windows(result, batch["focus"])
        terms = {"l1": mean_within((result - truth).abs(), batch["scored"].float()).mean()}
        terms["l2"] = (mean_within((result - truth) ** 2, batch["scored"].float()) + 1e-6).sqrt().mean()
        terms["ssim"] = 1 - ssim(window, filled_window)
        terms["perceptual"], real, fake = self._compare(face, filled_face, len(self.features.widths))
        terms["adversarial_whole"], terms["discriminator_whole"] = adversarial(self.whole, real[2], fake[2])
        terms["perceptual_detail"], real, fake = self._compare(window, filled_window, 2)
        joined = batch["progress"] >= self.hole_discriminator_from
        losses = adversarial(self.hole, real[1], fake[1])
        terms["adversarial_hole"], terms["discriminator_hole"] = (loss * joined for loss in losses)
        return terms

    def _compare(self, truth: Tensor, result: Tensor, stages: int) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """The mean squared distance between unit feature vectors, and those features."""
        assert self.features is not None
        real, fake = ([unit_length(x) for x in self.features(images, stages)] for images in (truth, result))
        distances = [(a - b).square().sum(1).float().mean() for a, b in zip(real, fake, strict=True)]
        return torch.stack(distances).mean(), real, fake

    def _lower_face(self, images: Tensor) -> Tensor:
        top, bottom, left, right = (round(share * images.shape[-1]) for share in self.LOWER_FACE)
        return F.avg_pool2d(images[..., top:bottom, left:right], 2)

    def _windows(self, images: Tensor, focus: Tensor) -> Tensor:
        size = images.shape[-1]
        side = round(self.window * size)
        corners = (focus * size - side / 2).round().long().clamp(0, size - side)
        columns, rows = (corners[..., None] + torch.arange(side, device=images.device)).unbind(1)
        each = torch.arange(len(images), device=images.device)[:, None, None]
        return images.permute(0, 2, 3, 1)[each, rows[:, :, None], columns[:, None]].permute(0, 3, 1, 2)
