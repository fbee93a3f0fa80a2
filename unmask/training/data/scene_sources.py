"""What the detector's training scenes are made from: photos with boxes, portraits and clutter."""

import functools
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from data_synth import draw_mask
from data_synth.fabric import weave
from data_synth.landmarks import transform
from data_synth.sheet import smooth_noise
from unmask.conventions import BLANK, Pixels
from unmask.errors import UnmaskError
from unmask.faces.face import WITH_MASK, WITHOUT_MASK, WORN_WRONGLY, Face
from unmask.io.images import read_pixels
from unmask.training.data.faces import FaceSet
from unmask.training.data.occluders import draw_occluder

# How much of a target is trusted. The points of a BOX only say which way is up.
ABSENT, IGNORED, BOX, BOX_AND_POINTS = range(4)
INTEREST = {WITHOUT_MASK: 1.5, WORN_WRONGLY: 5.0}  # how often the rarer classes are looked at, beside a masked face
CACHED_PHOTOS, CACHED_PIXELS = 4096, 400 * 400  # at most 2 GB in each loader
LARGEST_PORTRAIT = 180  # pixels; the pyramid hands larger faces to its next level


@dataclass(frozen=True)
class Target:
    face: Face
    kind: int


# Gives a picture for a tile of this side, its faces, and the scale to show it at.
Source = Callable[[np.random.Generator, int], tuple[Pixels, list[Target], float]]
Labelled = list[tuple[Path, list[Target]]]


def interest(targets: list[Target]) -> np.ndarray:
    return np.array([INTEREST.get(target.face.label or "", 1.0) for target in targets])


def read_cached(path: Path) -> Pixels:
    """Decoding costs more than all the rest of an example, so small photos are kept. Do not write to the result."""
    pixels = _small_photo(path, path.stat().st_mtime_ns if path.exists() else 0)
    return read_pixels(path) if pixels is None else pixels


@functools.lru_cache(CACHED_PHOTOS)
def _small_photo(path: Path, modified: int) -> Pixels | None:
    pixels = read_pixels(path)
    return pixels if pixels.size <= 3 * CACHED_PIXELS else None


class Photos:
    def __init__(self, photos: Sequence[tuple[Path, list[Target]]], zoom: tuple[float, float]) -> None:
        self.photos, self.zoom = photos, zoom
        self.cumulative = np.cumsum([max(interest(targets).sum(), 1) ** 0.6 for _, targets in photos])

    def __call__(self, rng: np.random.Generator, side: int) -> tuple[Pixels, list[Target], float]:
        path, targets = self.photos[self.cumulative.searchsorted(rng.random() * self.cumulative[-1])]
        try:
            pixels = read_cached(path)
        except UnmaskError:  # one broken photo must not end a long run
            return clutter(rng, side)
        if not targets:  # pictures without faces are few, and have none any way up
            pixels = np.ascontiguousarray(np.rot90(pixels, int(rng.integers(4))))
        scale = float(np.exp(rng.uniform(*np.log(self.zoom))))
        typical = float(np.median([target.face.size for target in targets] or [32]))
        largest = min(side, LARGEST_PORTRAIT) * rng.uniform(0.3, 0.95)
        return pixels, targets, float(np.clip(scale, 8 / typical, largest / typical))


@dataclass(frozen=True)
class Portraits:
    faces: FaceSet

    def __call__(self, rng: np.random.Generator, side: int) -> tuple[Pixels, list[Target], float]:
        face = self.faces[int(rng.integers(len(self.faces)))]
        fraction = rng.uniform(0.35, 1.05) if rng.random() < 0.7 else rng.uniform(0.15, 0.35)
        wanted = min(side, LARGEST_PORTRAIT) * fraction
        drawn_at = max(wanted, 48)  # a mask drawn on fewer pixels would be sharper than its face
        pixels, matrix = resize(face.pixels, drawn_at / Face.around(face.landmarks).size)
        landmarks, label = transform(face.landmarks, matrix), WITHOUT_MASK
        if rng.random() < 0.62:
            wear = str(rng.choice(["proper", "under_nose", "chin"], p=[0.5, 0.38, 0.12]))
            drawn = draw_mask(pixels, landmarks, rng, wear=wear)
            pixels, label = drawn.pixels, WITH_MASK if wear == "proper" else WORN_WRONGLY
            if wear == "proper" and rng.random() < 0.15:  # as the pipeline shows it a photo with a user's own mask
                pixels[drawn.hole] = BLANK
        around = Face.around(landmarks)
        if rng.random() < 0.12:
            pixels = draw_occluder(pixels, around.points, rng)[0]
        return pixels, [Target(replace(around, label=label), BOX_AND_POINTS)], wanted / drawn_at


def clutter(rng: np.random.Generator, side: int) -> tuple[Pixels, list[Target], float]:
    """No face: fabric or fur-like noise, under blobs and letters that now and then fall like eyes."""
    if rng.random() < 0.3:
        canvas = cv2.resize(weave("cloth", rng).albedo, (side, side))
    else:
        cells = np.exp(rng.uniform(1, np.log(side), (3, 2))).astype(int)
        layers = [smooth_noise(rng, (int(rows), int(columns)), (side, side)) for rows, columns in cells]
        canvas = np.dstack(layers) @ (rng.normal(0, 28, (3, 1)) + rng.normal(0, 7, (3, 3))) + rng.uniform(40, 220, 3)
    pixels = canvas.clip(0, 255).astype(np.uint8)
    for _ in range(rng.integers(25)):
        centre, colour = rng.integers(side, size=2).tolist(), (rng.uniform(0, 255) + rng.normal(0, 35, 3)).tolist()
        if rng.random() < 0.4:
            text = "".join(rng.choice(list(string.ascii_letters + string.digits), 6))
            cv2.putText(pixels, text, centre, 0, rng.uniform(0.3, 2), colour, int(rng.integers(1, 4)), cv2.LINE_AA)
        else:
            axes = (side * 0.02 * np.exp(rng.uniform(0, 2.2) + rng.normal(0, 0.25, 2))).astype(int).tolist()
            cv2.ellipse(
                pixels, centre, axes, rng.uniform(0, 180), 0, 360, colour, int(rng.choice([-1, -1, 2])), cv2.LINE_AA
            )
    return pixels, [], 1


def resize(pixels: Pixels, scale: float) -> tuple[Pixels, np.ndarray]:
    old = np.array(pixels.shape[1::-1])
    new = np.maximum((old * scale).round().astype(int), 1)
    resized = cv2.resize(pixels, new.tolist(), interpolation=cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR)
    return resized, np.column_stack([np.diag(new / old), (0, 0)])
