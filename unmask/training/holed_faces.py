"""Training examples for the inpainters: a face in its frame, and a hole."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from data_synth.landmarks import NOSE_BASE, five_points, head_turn
from unmask.faces.frame import Frame
from unmask.faces.skin import skin_tone
from unmask.training.augment import crop_face, draw_hole, recolour
from unmask.training.faces import FaceSet, TrainingFace
from unmask.training.task import Example

RIVALS = 3
DRAFT_SIGMAS = (0.25, 2.5)


@dataclass(frozen=True)
class HoledFaces:
    faces: FaceSet
    size: int
    rare_share: float = 0  # of examples given to the darkest or the most turned of a few faces
    jaw_share: float = 0  # of examples whose losses on features look at the jaw and not the mouth
    draft_share: float = 0  # of examples that come with a noisy view of the truth

    def __len__(self) -> int:
        return len(self.faces)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        face = self._rare_face(rng) if self.rare_share and rng.random() < self.rare_share else self.faces[index]
        frame = Frame.of_landmarks(face.landmarks).jittered(rng, 0.02)
        if face.hole is None:  # drawn on the photo, so that past its edge the hole is smeared as a real one is
            face = replace(face, hole=draw_hole(face.pixels.shape[:2], face.landmarks, rng))
        face, inside = crop_face(face, frame, self.size, mirror=rng.random() < 0.5, sharp=True)
        hole = face.hole
        assert hole is not None
        at_jaw = self.jaw_share and rng.random() < self.jaw_share
        focus = (
            face.landmarks[[NOSE_BASE, int(rng.integers(2, 15))]].T @ (0.3, 0.7)
            if at_jaw
            else face.landmarks[NOSE_BASE]
        )
        example = {
            "pixels": recolour(face.pixels, rng, 0.5),
            "hole": hole[None],
            "scored": (hole & inside)[None],
            "focus": (focus / self.size + rng.normal((0, 0 if at_jaw else 0.05), 0.07)).astype(np.float32),
            "points": (five_points(face.landmarks) + rng.normal(0, 0.008 * self.size, (5, 2))).astype(np.float32),
        }
        return example | self._draft_noise(rng) if self.draft_share else example

    def _rare_face(self, rng: np.random.Generator) -> TrainingFace:
        rivals = [self.faces[index] for index in rng.integers(len(self.faces), size=RIVALS)]
        if rng.random() < 0.5:
            return max(rivals, key=lambda face: abs(head_turn(face.landmarks)))
        return min(rivals, key=lambda face: skin_tone(face.pixels, face.landmarks))

    def _draft_noise(self, rng: np.random.Generator) -> Example:
        shape = (self.size // 2, self.size // 2, 3)
        if rng.random() >= self.draft_share:
            return {"sigma": np.array(np.inf, np.float32), "draft_noise": np.zeros(shape, np.float32)}
        sigma = np.array(np.exp(rng.uniform(*np.log(DRAFT_SIGMAS))), np.float32)
        return {"sigma": sigma, "draft_noise": sigma * rng.standard_normal(shape, np.float32)}
