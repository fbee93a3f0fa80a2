"""Seeded changes that make training faces look like more people and worse cameras."""

import cv2
import numpy as np

from data_synth import draw_outline
from data_synth.landmarks import CHIN, MIRRORED, NOSE_TIP, Points, head_turn, transform
from data_synth.stickers import sticker_coverage
from unmask.conventions import Mask, Pixels
from unmask.faces.frame import Frame
from unmask.networks.layouts import UNKNOWN
from unmask.training.data.face_cache import TrainingFace


def is_profile(landmarks: Points) -> bool:
    return abs(head_turn(landmarks)) > 28  # it understates large turns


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
    parts = face.parts
    if parts is not None:  # at half the size, as layouts are
        half = (size // 2, size // 2)
        parts = cv2.warpAffine(parts, frame.matrix(size // 2), half, flags=cv2.INTER_NEAREST, borderValue=(UNKNOWN,))
        parts = cv2.flip(parts, 1) if mirror else parts
    return TrainingFace(crop(face.pixels), landmarks, masked, hole, parts), inside


def draw_hole(shape: tuple[int, ...], landmarks: Points, rng: np.random.Generator) -> Mask:
    """A sticker's or a worn mask's outline. Most follow a warped jaw and are grown, and so do not give it away."""
    size, turn = (shape[0], shape[1]), head_turn(landmarks)
    kind = rng.random() ** (0.3 if is_profile(landmarks) else 1)  # tight outlines would leave a profile's nose showing
    if kind < 0.25:
        return sticker_coverage(size, landmarks, rng) > 64
    if kind < 0.33:
        return draw_outline(size, landmarks, rng)
    frame, eyes = Frame.of_landmarks(landmarks), landmarks[27]
    warped = eyes + (landmarks - eyes) * np.exp(rng.normal(0.02, 0.055, 2)) + rng.normal(0, 0.006 * frame.side, 2)
    warped[[NOSE_TIP, CHIN], 0] += np.sin(np.radians(turn)) * rng.uniform(0, 0.11, 2) * frame.side
    hole = draw_outline(size, warped, rng).view(np.uint8)
    if rng.random() < 0.15:  # a user's brush
        stroke = frame.centre + rng.normal(0, 0.2, (3, 2)) * frame.side
        cv2.polylines(hole, [stroke.astype(np.int32)], False, (1,), max(1, int(rng.uniform(0.02, 0.12) * frame.side)))
    reach = 2 * int(rng.uniform(0, 0.035) * frame.side) + 1
    return cv2.dilate(hole, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))) > 0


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
