"""Training a recogniser on masked faces to give what a frozen teacher gives of the bare ones."""

import functools
from itertools import batched
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from unmask.conventions import to_signed
from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.inpainters import Inpainter
from unmask.networks.face_embedder import FaceEmbedder
from unmask.recognition.interface import Recognizer, align
from unmask.recognition.recognizers import SCRATCH, differentiable
from unmask.training.losses.margins import pair_relations, triplet_relations
from unmask.training.task import Batch
from unmask.training.tasks.recognition import CALIBRATION_BATCH, MarginTask

MEAN_FACES = 256
GROWTH = 2  # pixels of the example's frame, about what the pipeline adds round a worn mask


class Distillation(MarginTask):
    """After MaskInv (Huber et al. 2021)."""

    terms: tuple[str, ...] = ("embedding",)
    teacher_mean: Tensor

    def __init__(self, model: FaceEmbedder, teacher: Recognizer | str, **options: Any) -> None:
        super().__init__(model, **options)
        self.teacher, width = differentiable(teacher), len(model.mean)
        if self.teacher.name == SCRATCH:
            raise UnmaskError(
                "a student from scratch needs a trained teacher, such as teacher=edgeface or teacher=dlib"
            )
        if self.teacher.width != width:
            raise UnmaskError(f"the teacher gives {self.teacher.width} numbers a face, but the student gives {width}")
        self.register_buffer("teacher_mean", torch.zeros(width))

    def size_for(self, examples: Any) -> None:
        super().size_for(examples)
        chosen = np.random.default_rng(0).permutation(len(examples))[:MEAN_FACES].tolist()
        parts = (examples.bare(x, self.teacher_mean.device) for x in batched(chosen, CALIBRATION_BATCH, strict=False))
        self.teacher_mean.copy_(F.normalize(torch.cat([self.teacher.embed(*part) for part in parts])).mean(0))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        branches = self.model.branches(self.probes(batch))[0]
        taught = F.normalize(self.teacher.embed(to_signed(batch["bare"]), batch["bare_points"]))
        student, teacher = F.normalize(branches[0]), F.normalize(taught - self.teacher_mean)  # both are centred
        return {"margin": self.classify(branches, batch), **self.compare(student, teacher)}

    def compare(self, student: Tensor, teacher: Tensor) -> dict[str, Tensor]:
        return {"embedding": (student - teacher).square().sum(1).mean()}


class DeocclusionDistillation(Distillation):
    """After Look Through Masks (Li et al. 2020): the student sees fills, and copies the teacher's relations too."""

    terms = ("embedding", "pairs", "triplets")

    def __init__(self, model: FaceEmbedder, inpainter: Inpainter, **options: Any) -> None:
        super().__init__(model, **options)
        self.given = inpainter

    @functools.cached_property
    def inpainter(self) -> Inpainter:
        self.given.prepare(Runtime(str(self.teacher_mean.device)))
        return self.given

    def probes(self, batch: Batch) -> Tensor:
        images, worn, size = to_signed(batch["pixels"]), batch["wears"], self.inpainter.size
        if worn.any():
            with torch.no_grad():
                points, side = batch["bare_points"][worn], images.shape[-1]
                targets = (batch["fill_points"][worn] + 0.5) * size / side - 0.5
                hole = F.max_pool2d(batch["hole"][worn].float(), 2 * GROWTH + 1, 1, GROWTH)
                gaps = (align(hole, points, targets, size) > 0).float()
                fills = self.inpainter(align(images[worn], points, targets, size) * (1 - gaps), gaps, [0] * len(gaps))
                images[worn] = images[worn].lerp(align(fills, targets, points, side), hole)
        return self.chips(images, batch["points"])

    def compare(self, student: Tensor, teacher: Tensor) -> dict[str, Tensor]:
        relations = {"pairs": pair_relations, "triplets": triplet_relations}
        terms = {name: F.smooth_l1_loss(relate(student), relate(teacher)) for name, relate in relations.items()}
        return super().compare(student, teacher) | terms
