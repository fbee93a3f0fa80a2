"""One example for the segmenter, and the changes that drawn and real ones share."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from data_synth.landmarks import Points
from unmask.conventions import Mask, Pixels
from unmask.faces.face import LABELS
from unmask.faces.frame import Frame
from unmask.training.data.augment import degrade
from unmask.training.data.occluders import draw_occluder
from unmask.training.task import Example

NO_LABEL = len(LABELS)


@dataclass(frozen=True)
class Crop:
    pixels: Pixels
    mask: Mask
    loss_mask: Mask  # where `mask` is known
    label: str | None  # None is a crop with no face in it
    landmarks: Points | None = None
    front: Mask | None = None  # what must be kept, over or beside the mask
    knows_front: bool = False  # else it is known only on the mask and on `front` itself
    sticker: bool = False

    def occluded(self, five: Points, rng: np.random.Generator) -> Crop:
        pixels, hidden = draw_occluder(self.pixels, five, rng)
        front = hidden if self.front is None else hidden | self.front
        return replace(self, pixels=pixels, mask=self.mask & ~hidden, loss_mask=self.loss_mask | hidden, front=front)

    def degraded(self, rng: np.random.Generator) -> Crop:
        """Half the time; at worst like a face of 14 px in a crowd."""
        if rng.random() < 0.5:
            return self
        return replace(self, pixels=degrade(self.pixels, rng, 0.16 if rng.random() < 0.5 else 0.4))

    def example(self) -> Example:
        front = np.zeros_like(self.mask) if self.front is None else self.front
        front_known = self.loss_mask & (self.knows_front | self.mask | front)
        return {
            "pixels": self.pixels,
            "mask": self.mask[None],
            "loss_mask": self.loss_mask[None],
            "front": front[None],
            "front_loss_mask": front_known[None],
            "landmarks": np.zeros((68, 2), np.float32) if self.landmarks is None else self.landmarks.astype(np.float32),
            "has_landmarks": np.array(self.landmarks is not None),
            "label": np.array(LABELS.index(self.label) if self.label else NO_LABEL),
            "sticker": np.array(self.sticker),
        }


def misplaced(frame: Frame, rng: np.random.Generator, amount: float) -> Frame:
    """As a detector would give it. Quarter turns are added on the device, so the widest rolls complete the circle."""
    frame = frame.jittered(rng, amount)
    return replace(frame, angle=frame.angle + rng.uniform(-0.7, 0.7)) if rng.random() < 0.2 else frame


def smear_outside(pixels: Pixels, inside: Mask) -> Pixels:
    """Past a photo's edge a real mask is smeared like everything else, so a drawn one must be too."""
    if inside.all() or not inside.any():
        return pixels
    _, nearest = cv2.distanceTransformWithLabels(
        (~inside).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.take(pixels.reshape(-1, 3), np.flatnonzero(inside)[nearest - 1], axis=0)
