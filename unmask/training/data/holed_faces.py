"""Training examples for the inpainters: a face in its frame, and a hole."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from data_synth.landmarks import NOSE_BASE, Points, five_points
from unmask.conventions import Mask
from unmask.faces.frame import Frame
from unmask.faces.skin import skin_tone
from unmask.networks.layouts import UNKNOWN
from unmask.training.data.augment import crop_face, draw_hole, is_profile, recolour
from unmask.training.data.batch_augment import BatchRng, relight, warp, warp_grid, warp_labels
from unmask.training.data.face_cache import TrainingFace
from unmask.training.data.faces import FaceSet
from unmask.training.task import Batch, Example

RIVALS = 3


@dataclass(frozen=True)
class HoledFaces:
    faces: FaceSet
    size: int
    rare_share: float = 0  # of examples given to the darkest or the most turned of a few faces
    jaw_share: float = 0  # of examples whose losses on features look at the jaw and not the mouth
    draw_hole: Callable[[tuple[int, ...], Points, np.random.Generator], Mask] = draw_hole

    def __len__(self) -> int:
        return len(self.faces)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        face = self._rare_face(rng) if self.rare_share and rng.random() < self.rare_share else self.faces[index]
        # The frame of a masked profile is found less surely.
        frame = Frame.of_landmarks(face.landmarks).jittered(rng, 0.035 if is_profile(face.landmarks) else 0.02)
        if face.hole is None:  # drawn on the photo, so that past its edge the hole is smeared as a real one is
            face = replace(face, hole=self.draw_hole(face.pixels.shape[:2], face.landmarks, rng))
        face, inside = crop_face(face, frame, self.size, mirror=rng.random() < 0.5, sharp=True)
        hole = face.hole
        assert hole is not None
        at_jaw = self.jaw_share and rng.random() < self.jaw_share
        focus = (
            face.landmarks[[NOSE_BASE, int(rng.integers(2, 15))]].T @ (0.3, 0.7)
            if at_jaw
            else face.landmarks[NOSE_BASE]
        )
        return {
            "pixels": recolour(face.pixels, rng, 0.5),
            "hole": hole[None],
            "inside": inside[None],
            "loss_mask": (hole & inside)[None],
            "layout": np.full((self.size // 2,) * 2, UNKNOWN, np.uint8) if face.parts is None else face.parts,
            "focus": (focus / self.size + rng.normal((0, 0 if at_jaw else 0.05), 0.07)).astype(np.float32),
            "points": (five_points(face.landmarks) + rng.normal(0, 0.008 * self.size, (5, 2))).astype(np.float32),
        }

    def _rare_face(self, rng: np.random.Generator) -> TrainingFace:
        if rng.random() < 0.5:
            return self.faces.most_turned(rng, RIVALS)
        rivals = (self.faces[int(index)] for index in rng.integers(len(self.faces), size=RIVALS))
        return min(rivals, key=lambda face: skin_tone(face.pixels, face.landmarks))


def augment_faces(batch: Batch, rng: BatchRng, amount: float, bend: bool = True) -> Batch:
    """A batch of `HoledFaces`, bent and lit anew. Its `points` are not moved with it."""
    if not amount:
        return batch
    if bend:
        grid = warp_grid(batch["pixels"].shape[1], rng, amount)
        hole, inside = warp(torch.cat([batch["hole"], batch["inside"]], 1), grid).chunk(2, 1)
        batch = batch | {
            "pixels": warp(batch["pixels"].movedim(3, 1), grid).movedim(1, 3),
            "hole": hole,
            "inside": inside,
            "loss_mask": hole & inside,
            "layout": warp_labels(batch["layout"], grid),
        }
    return batch | {"pixels": relight(batch["pixels"], rng, amount).contiguous()}
