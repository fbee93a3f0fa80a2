"""The segmenter's examples from bare faces: masks drawn or pasted on them, whose labels are exact."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from data_synth import draw_mask
from data_synth.landmarks import five_points
from data_synth.stickers import paste_sticker
from unmask.conventions import BLANK, Mask, Pixels
from unmask.faces.face import WITH_MASK, WITHOUT_MASK, WORN_WRONGLY, Face
from unmask.faces.frame import Frame
from unmask.networks.layouts import UNKNOWN, Part
from unmask.training.data.augment import crop_face, draw_hole, is_profile, recolour
from unmask.training.data.crop_examples import Crop, misplaced, smear_outside
from unmask.training.data.faces import FaceSet, TrainingFace
from unmask.training.data.occluders import own_occluders
from unmask.training.task import Example

WEAR_PROBABILITIES = {"proper": 0.76, "under_nose": 0.16, "chin": 0.08}


@dataclass(frozen=True)
class DrawnMasks:
    faces: FaceSet
    size: int
    bare: float = 0.27
    blanked: float = 0.15  # the pipeline blanks a user's own mask before it looks for landmarks
    stickers: float = 0.15
    occluded: float = 0.25
    # Real fabric for stickers, so that only their edges tell them from worn masks.
    fabric: Callable[[np.random.Generator], Pixels | None] | None = None

    def __len__(self) -> int:
        return len(self.faces)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        face = self.faces[index]
        frame = misplaced(Frame.of_detection(Face.around(face.landmarks)), rng, 0.055)
        if face.hole is None and rng.random() < self.stickers:
            # Blurred, a sticker's edge would need growing like a worn mask's.
            return self._with_sticker(face, frame, rng).example()
        parts = face.parts
        if parts is not None:
            shape = (self.size, self.size)
            parts = cv2.warpAffine(parts, frame.matrix(self.size), shape, flags=cv2.INTER_NEAREST, borderValue=UNKNOWN)
        face, inside = crop_face(replace(face, parts=None), frame, self.size, mirror=False)
        face, inside = self._surrounded(replace(face, parts=parts), inside, rng)
        crop = self._blanked(face, rng) if rng.random() < self.blanked else self._worn(face, rng)
        if crop.loss_mask.any() and rng.random() < self.occluded:
            crop = crop.occluded(five_points(face.landmarks), rng)
        pixels = smear_outside(crop.pixels, inside) if crop.mask.any() or crop.front is not None else crop.pixels
        if crop.loss_mask.any():
            pixels = recolour(pixels, rng, 1)
        return replace(crop, pixels=pixels, loss_mask=crop.loss_mask & inside).degraded(rng).example()

    def _surrounded(self, face: TrainingFace, inside: Mask, rng: np.random.Generator) -> tuple[TrainingFace, Mask]:
        """Profiles come tightly cropped. Something else goes around some, lest the smear be taken for their sign."""
        if face.hole is not None or inside.all() or rng.random() > (0.6 if is_profile(face.landmarks) else 0.2):
            return face, inside
        if rng.random() < 0.5:
            other = self.faces[int(rng.integers(len(self)))]
            around = Frame.of_detection(Face.around(other.landmarks)).crop(other.pixels, self.size)
        else:
            corner = face.pixels[-rng.integers(2), -rng.integers(2)]
            around = np.full_like(face.pixels, corner if rng.random() < 0.5 else rng.choice([0, BLANK, 220]))
        opacity = cv2.blur(inside.astype(np.float32), (int(rng.choice([1, 7, 15])),) * 2)
        opacity = np.maximum(opacity, inside)
        return replace(face, pixels=cv2.blendLinear(face.pixels, around, opacity, 1 - opacity)), np.ones_like(inside)

    def _blanked(self, face: TrainingFace, rng: np.random.Generator) -> Crop:
        # The outline may say nothing of the chin, and only the landmarks are asked for.
        stretched = face.landmarks + (face.landmarks - face.landmarks[27]) * (0, rng.normal(-0.04, 0.04))
        mask = draw_hole(face.pixels.shape, stretched, rng)
        pixels = np.where(mask[..., None], np.uint8(BLANK), recolour(face.pixels, rng, 1))
        return Crop(pixels, mask, np.zeros_like(mask), WITH_MASK, face.landmarks)

    def _worn(self, face: TrainingFace, rng: np.random.Generator) -> Crop:
        everywhere = np.ones(face.pixels.shape[:2], bool)
        front = None if face.parts is None else own_occluders(face.pixels, face.parts)
        bare = Crop(face.pixels, ~everywhere, everywhere, WITHOUT_MASK, face.landmarks, front, front is not None)
        if rng.random() < self.bare:
            return bare
        if face.masked is not None and face.hole is not None:
            return Crop(face.masked, face.hole, everywhere, WITH_MASK, face.landmarks)
        wear = str(rng.choice(list(WEAR_PROBABILITIES), p=list(WEAR_PROBABILITIES.values())))
        drawn = draw_mask(face.pixels, face.landmarks, rng, wear=wear)
        pixels, mask = drawn.pixels, drawn.solid
        if face.parts is not None and front is not None:
            over = front & (face.parts != Part.EAR) if rng.random() < 0.5 else front  # straps may cross an ear
            over = over | (face.parts == Part.HAIR) if rng.random() < 0.6 else over
            opacity = cv2.GaussianBlur(over.astype(np.float32), (0, 0), 0.5)
            pixels, mask = cv2.blendLinear(face.pixels, pixels, opacity, 1 - opacity), mask & ~over
            front = front & ~mask
        return replace(
            bare, pixels=pixels, mask=mask, front=front, label=WITH_MASK if wear == "proper" else WORN_WRONGLY
        )

    def _with_sticker(self, face: TrainingFace, frame: Frame, rng: np.random.Generator) -> Crop:
        fabric = self.fabric(rng) if self.fabric and rng.random() < 0.7 else None
        pixels, mask = paste_sticker(recolour(face.pixels, rng, 0.5), face.landmarks, rng, fabric)
        face, inside = crop_face(TrainingFace(pixels, face.landmarks, hole=mask), frame, self.size, mirror=False)
        assert face.hole is not None
        return Crop(face.pixels, face.hole, inside, WITH_MASK, face.landmarks, sticker=True)
