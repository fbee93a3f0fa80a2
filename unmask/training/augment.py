"""Seeded changes that make training faces look like more people and worse cameras."""

from __future__ import annotations

import cv2
import numpy as np

from data_synth.landmarks import MIRRORED, transform
from unmask.conventions import Mask, Pixels
from unmask.faces.frame import Frame
from unmask.training.faces import TrainingFace


def crop_face(
    face: TrainingFace, frame: Frame, size: int, mirror: bool, sharp: bool = False
) -> tuple[TrainingFace, Mask]:
    """The face in a frame, and which of the crop's pixels lie inside the photo."""

    def crop(picture: np.ndarray) -> np.ndarray:
        cropped = frame.crop(picture, size, sharp=sharp and picture.ndim == 3)
        return cv2.flip(cropped, 1) if mirror else cropped

    landmarks = transform(face.landmarks, frame.matrix(size))
    if mirror:
        landmarks = landmarks[MIRRORED] * (-1, 1) + (size - 1, 0)
    masked = None if face.masked is None else crop(face.masked)
    hole = None if face.hole is None else crop(face.hole * np.uint8(255)) > 127
    inside = frame.inside(face.pixels.shape, size)[:, :: -1 if mirror else 1].copy()
    return TrainingFace(crop(face.pixels), landmarks, masked, hole), inside


def recolour(pixels: Pixels, rng: np.random.Generator, amount: float) -> Pixels:
    """Exposure, gamma, contrast and white balance; now and then grey."""
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.2 * amount))
    levels = levels * np.exp(rng.normal(-0.05 * amount, 0.15 * amount) + rng.normal(0, 0.05 * amount, 3))
    haze = abs(rng.normal(0, 0.06 * amount))
    pixels = cv2.LUT(pixels, ((haze + (1 - haze) * levels).clip(0, 1) * 255).round().astype(np.uint8)[:, None])
    if rng.random() < 0.04 * amount:
        return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return pixels


def degrade(pixels: Pixels, rng: np.random.Generator, smallest: float) -> Pixels:
    """Shrink to no less than `smallest` of the size, compress, and enlarge again."""
    scale = smallest ** rng.random()
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    encoded = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))])[1]
    return cv2.resize(cv2.imdecode(encoded, cv2.IMREAD_COLOR), pixels.shape[1::-1])
