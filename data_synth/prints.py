"""Colours, patterns and lettering, drawn on a flat (H, W, 3) uint8 piece of cloth of any size."""

import string

import cv2
import numpy as np

from data_synth.curves import to_points
from data_synth.sheet import smooth_noise

type Colour = tuple[float, float, float]

WHITE, BLACK, GREY = (238, 238, 240), (30, 30, 34), (140, 142, 148)


def any_colour(rng: np.random.Generator) -> Colour:
    colour = rng.uniform(15, 240, 3)
    red, green, blue = (colour.mean() + (colour - colour.mean()) * rng.uniform(0.3, 0.9)).tolist()
    return red, green, blue


def print_pattern(cloth: np.ndarray, rng: np.random.Generator) -> None:
    ground, rows = cloth[0, 0].astype(float), len(cloth)
    contrast = np.array(WHITE if ground.mean() < 170 else (40, 48, 80), float)
    kind, period = rng.choice(["dots", "stripes", "checks", "patches", "flowers", "flowers"]), rng.uniform(0.07, 0.17)
    sharpness = rows * period
    y, x = (axis.astype(np.float32) / sharpness for axis in np.ogrid[:rows, : cloth.shape[1]])

    def ink(depth: np.ndarray, colour: np.ndarray, opacity: float = 1) -> None:
        """`depth` is how far inside the inked part each texel is, in periods."""
        weight = np.broadcast_to(opacity * np.clip(depth * sharpness + 0.5, 0, 1), cloth.shape[:2]).astype(np.float32)
        cloth[:] = cv2.blendLinear(cloth, cv2.add(0 * cloth, (*colour.tolist(), 0)), 1 - weight, weight)

    if kind == "dots":
        ink(rng.uniform(0.1, 0.24) - np.hypot((x + y // 1 / 2) % 1 - 0.5, y % 1 - 0.5), contrast)
    elif kind == "stripes":
        ink(rng.uniform(0.08, 0.25) - np.abs((x if rng.random() < 0.5 else y) % 1 - 0.5), contrast, 0.85)
    elif kind == "checks":
        for axis in (x, y):
            ink(0.25 - np.abs(axis % 1 - 0.5), contrast, 0.45)
    elif kind == "patches":
        for tone in (0.6 * ground, 0.6 * ground + (80, 75, 55), 0.25 * ground):
            cells = int(1.3 / period)
            ink(0.2 * (smooth_noise(rng, (cells, cells), cloth.shape[:2]) - 0.55), tone)
    else:
        _print_flowers(cloth, period, [contrast, np.array(any_colour(rng)), np.array(any_colour(rng))], rng)


def _print_flowers(cloth: np.ndarray, period: float, inks: list[np.ndarray], rng: np.random.Generator) -> None:
    count, angles = int(1.3 / period**2 + 20), np.linspace(0, 2 * np.pi, 30, endpoint=False)
    centres = rng.random(count) * 1.5 + 1j * rng.random(count)
    is_leaf = np.arange(count) < count // 2
    lobes = np.abs(np.cos(np.where(is_leaf, 1, 2.5)[:, None] * angles))
    radii = np.where(is_leaf[:, None], 0.3 + 0.9 * lobes**4, 0.5 + 0.5 * lobes) * rng.uniform(0.8, 1.1, lobes.shape)
    shapes = (
        radii * np.exp(1j * angles) * (period * rng.uniform(0.25, 0.6, count) * np.exp(7j * rng.random(count)))[:, None]
    )
    leaves, petals = np.split(shapes, [count // 2])
    layers = [(centres[is_leaf], leaves, [0.5 * ink + (25, 55, 35) for ink in inks]), (centres[~is_leaf], petals, inks)]
    layers.append((centres[~is_leaf], 0.4 * petals, [0.4 * (ink + inks[n - 1]) for n, ink in enumerate(inks)]))
    for places, outlines, tones in layers:
        corners = to_points((places[:, None] + outlines) * 16 * len(cloth)).astype(np.int32)
        for number, tone in enumerate(tones):
            cv2.fillPoly(cloth, list(corners[number :: len(tones)]), tone.tolist(), cv2.LINE_8, 4)


def print_label(cloth: np.ndarray, left: float, rng: np.random.Generator) -> None:
    """A grade and lines of small print, from `left` of the way across."""
    ink = np.zeros((96, 128), np.uint8)
    cv2.putText(ink, str(rng.choice(["KN95", "N95", "FFP2", "FFP3"])), (2, 32), 0, 1.25, (255,), 2, cv2.LINE_AA)
    for line in range(rng.integers(1, 4)):
        text = "".join(rng.choice(list(string.ascii_uppercase + 2 * string.digits + "   "), rng.integers(7, 12)))
        cv2.putText(ink, text, (2, 54 + 18 * line), 0, 0.55, (255,), 1, cv2.LINE_AA)
    height, top = int(len(cloth) * rng.uniform(0.17, 0.23)), int(len(cloth) * rng.uniform(0.42, 0.52))
    patch = cloth[top : top + height, int(left * cloth.shape[1]) :][:, : height * 4 // 3]
    weight = cv2.resize(ink, patch.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None] * (
        rng.uniform(0.5, 0.9) / 255
    )
    patch[:] = patch + weight * (np.array(WHITE if patch.mean() < 110 else (50, 52, 70)) - patch)
