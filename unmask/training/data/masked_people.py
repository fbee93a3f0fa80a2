"""Examples for recognisers: a labelled face, bare and in a drawn mask, in a frame from which any chip can be cut."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from data_synth import draw_mask
from data_synth.landmarks import Points, five_points, transform
from data_synth.stickers import paste_sticker
from unmask.conventions import Mask, Pixels, to_signed
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame
from unmask.recognition.interface import TEMPLATES
from unmask.training.data.augment import crop_face, recolour
from unmask.training.data.faces import FaceSet, TrainingFace, load_faces
from unmask.training.task import Example

CACHED_SIZE = 256  # as for the inpainters, so that one cache serves both
SIDE, MARGIN = 176, 1.4  # the frame's pixels, and its side over an ArcFace chip's
PASTED_FRACTION = 0.25
# How far landmarks are off, as a fraction of the frame: the eyes, then the nose and mouth, which a mask hides.
BARE_ERROR, MASKED_ERROR = np.array([0.004] * 5), np.array([0.005] * 2 + [0.012] * 3)


def put_mask_on(face: TrainingFace, rng: np.random.Generator) -> tuple[Pixels, Mask]:
    """The user's own masked photo, or else a worn or a pasted mask; and which pixels it changed."""
    if face.masked is not None and face.hole is not None:
        return face.masked, face.hole
    if rng.random() < PASTED_FRACTION:
        return paste_sticker(face.pixels, face.landmarks, rng)
    drawn = draw_mask(face.pixels, face.landmarks, rng)
    return drawn.pixels, drawn.hole


def loose_face(face: TrainingFace, mirror: bool = False) -> TrainingFace:
    chip = Frame.fitting(five_points(face.landmarks), TEMPLATES["arcface"] * SIDE, SIDE)
    return crop_face(face, Frame(chip.centre, MARGIN * chip.side, chip.angle), SIDE, mirror, sharp=True)[0]


@dataclass(frozen=True)
class MaskedPeople:
    faces: FaceSet
    masked_fraction: float
    with_reference: bool = False  # another photo of the person, if there is one

    def __len__(self) -> int:
        return len(self.faces)

    @functools.cached_property
    def person(self) -> np.ndarray:
        """For each face, a number from 0."""
        return np.unique(self.faces.people, return_inverse=True)[1]

    def bare(self, indices: Sequence[int], device: torch.device) -> tuple[Tensor, Tensor]:
        """These faces as they are, as images and their five points."""
        faces = [loose_face(self.faces[index]) for index in indices]
        pixels, points = np.stack([x.pixels for x in faces]), np.stack([five_points(x.landmarks) for x in faces])
        return to_signed(torch.from_numpy(pixels).to(device)), torch.from_numpy(_single(points)).to(device)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        face, wears = loose_face(self.faces[index], rng.random() < 0.5), rng.random() < self.masked_fraction
        masked, hole = put_mask_on(face, rng)
        # One change of colour for both, so that only the mask tells them apart.
        bare, masked = np.split(recolour(np.vstack([face.pixels, masked]), rng, 0.5), 2)
        points = five_points(face.landmarks)
        example = {
            "bare": bare,
            "bare_points": _single(points),
            "pixels": masked if wears else bare,
            "points": _single(points + rng.normal(0, SIDE * (MASKED_ERROR if wears else BARE_ERROR)[:, None], (5, 2))),
            "hole": hole[None],  # also where no mask is worn
            "wears": np.array(wears),
            "person": np.array(self.person[index]),
            "fill_points": _single(transform(points, Frame.of_landmarks(face.landmarks).matrix(SIDE))),
        }
        if self.with_reference:
            others = np.setdiff1d(np.flatnonzero(self.person == self.person[index]), index)
            other = loose_face(self.faces[int(rng.choice(others))]) if len(others) else face
            example |= {"reference": other.pixels, "reference_points": _single(five_points(other.landmarks))}
        return example


def _single(points: Points) -> np.ndarray:
    return points.astype(np.float32)


def examples(data: Mapping[str, Any], masked_fraction: float) -> tuple[MaskedPeople, MaskedPeople]:
    if not 0 <= masked_fraction <= 1:
        raise UnmaskError(f"examples.masked_fraction must lie between 0 and 1, not {masked_fraction}")
    training, validation = load_faces(size=CACHED_SIZE, **data)
    if len(np.unique(training.people)) < 2:
        raise UnmaskError("a recogniser is trained on two or more people; data.root= needs a folder for each")
    return MaskedPeople(training, masked_fraction), MaskedPeople(validation, 1, with_reference=True)
