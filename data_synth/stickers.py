"""Masks as tools such as MaskTheFace paste them: a cut-out picture, stretched from the nose to the chin.

Researchers' pairs are mostly made that way, so the models train on these too. Unlike a worn mask, a sticker casts no
shadow, and its outline follows the landmarks closely.
"""

import cv2
import numpy as np

from data_synth.curves import along
from data_synth.fabric import weave
from data_synth.landmarks import CHIN, JAW, Points, head_turn, to_face_units, transform


def round_corners(points: Points, times: int) -> Points:
    """Chaikin's corner cutting on an open line, keeping its ends."""
    for _ in range(times):
        cuts = np.stack([0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]], 1)
        points = np.vstack([points[:1], cuts.reshape(-1, 2), points[-1:]])
    return points


def fit_sticker(face: Points, rng: np.random.Generator) -> tuple[Points, list[Points]]:
    """One sticker's outline and straps for (68, 2) landmarks in upright units."""
    is_cup, turn = rng.random() < 0.25, head_turn(face)
    top = along(face[27:31], rng.uniform(1, 2.1))
    bottom = face[CHIN] + (0, rng.uniform(-0.01, 0.06))
    width = rng.uniform(0.62, 0.85) if is_cup else rng.uniform(0.88, 1.03)
    first, last = rng.uniform(1.6, 2.6) + 0.5 * is_cup, rng.uniform(3.8, 5.2)
    pointed, sag = (0, -0.04) if is_cup else (rng.random() ** 3, rng.uniform(-0.03, 0.04))
    sides, straps = [], []
    for outward, jaw in ((-1, face[JAW][:9]), (1, face[JAW][:7:-1])):
        near = -outward * turn > rng.uniform(10, 22)  # the cheek that is turned to the camera shows, under straps
        fraction = rng.uniform(0.5, 0.8) if near else max(width, rng.uniform(0.9, 1.08) * (outward * turn > 15))
        side = np.array([along(jaw, at) for at in (first, (first + last) / 2, last, (last + 8) / 2)])
        side[:, 0] = bottom[0] + fraction * (side[:, 0] - bottom[0])
        side[3] += pointed * ((side[2] + bottom) / 2 - side[3]) + (0, (1 - pointed) * (bottom[1] - face[CHIN, 1]))
        upper = top + np.outer([0.15, 0.55], side[0] - top) + [(0, -0.015), (0, sag)]
        corner = [] if is_cup else [side[0]]  # a point given twice stays sharp
        beside_chin = bottom + (side[3] - bottom) * (0.45, 0.45 * pointed)
        sides.append(np.vstack([upper, *corner, side, beside_chin]))
        if near:
            ends = jaw[[1, 4]] + rng.normal(0, 0.04, (2, 2))
            starts = side[[0, 2]] - (0.05 * outward, 0)
            straps += [np.array([x, x + rng.uniform(0.4, 1) * (y - x)]) for x, y in zip(starts, ends, strict=True)]
    return round_corners(np.vstack([bottom, sides[0][::-1], top, sides[1], bottom]), 2), straps


def sticker_coverage(size: tuple[int, int], landmarks: Points, rng: np.random.Generator) -> np.ndarray:
    """(height, width) uint8."""
    to_units = to_face_units(landmarks)
    to_pixels = cv2.invertAffineTransform(to_units)
    outline, straps = fit_sticker(transform(landmarks, to_units), rng)
    body, *bands = ((transform(points, to_pixels) * 16).round().astype(np.int32) for points in (outline, *straps))
    thickness = max(1, round(rng.uniform(0.015, 0.035) * float(np.linalg.norm(to_pixels[0, :2])) - 0.7))
    coverage = cv2.fillPoly(np.zeros(size, np.uint8), [body], (255,), cv2.LINE_AA, 4)
    return cv2.polylines(coverage, bands, False, (255,), thickness, cv2.LINE_AA, 4)


def paste_sticker(
    pixels: np.ndarray, landmarks: Points, rng: np.random.Generator, picture: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The face under a sticker cut from `picture`, or else from drawn fabric, and the bool mask of what changed."""
    mask = sticker_coverage((pixels.shape[0], pixels.shape[1]), landmarks, rng) > 127
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return pixels, mask
    if picture is None:
        picture = weave(str(rng.choice(["surgical", "cup", "fold", "cloth"])), rng).albedo
    region = np.s_[top : top + height, left : left + width]
    sticker = cv2.convertScaleAbs(cv2.resize(picture, (width, height)), alpha=rng.uniform(0.75, 1.3))
    if rng.random() < 0.5:  # a careless cut keeps a fringe of the picture's white background
        core = cv2.erode(mask.view(np.uint8), np.ones((int(rng.integers(2, 4)),) * 2, np.uint8))
        sticker[core[region] == 0] = rng.integers(170, 256)
    pasted = pixels.copy()
    np.copyto(pasted[region], sticker, where=mask[region][..., None])
    return pasted, mask
