"""Training scenes for the detector, composed from labelled photos, model-labelled ones, portraits and clutter."""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from data_synth import draw_mask
from data_synth.fabric import smooth_noise, weave
from data_synth.landmarks import transform
from unmask.conventions import BLANK, Pixels
from unmask.errors import UnmaskError
from unmask.faces.face import LABELS, WITH_MASK, WITHOUT_MASK, WORN_WRONGLY, Face
from unmask.io.images import read_pixels
from unmask.training.data.augment import degrade, recolour
from unmask.training.data.faces import FaceSet
from unmask.training.task import Example

MOST_FACES = 96
# How much of a target is trusted.
ABSENT, IGNORED, BOX, BOX_AND_POINTS = range(4)
NO_LABEL = len(LABELS)
SURE = 0.65  # a model's face under this score is neither taught nor counted as background


@dataclass(frozen=True)
class Target:
    face: Face
    kind: int


# Gives a picture for a tile of this side, its faces, and the scale to show it at.
Source = Callable[[np.random.Generator, int], tuple[Pixels, list[Target], float]]


def _interest(targets: list[Target]) -> np.ndarray:
    """How often each face deserves to be looked at: wrongly worn masks are the rare class."""
    return np.array([4.0 if target.face.label == WORN_WRONGLY else 1.0 for target in targets])


class Photos:
    def __init__(self, photos: Sequence[tuple[Path, list[Target]]], zoom: tuple[float, float]) -> None:
        self.photos, self.zoom = photos, zoom
        self.cumulative = np.cumsum([max(_interest(targets).sum(), 1) ** 0.6 for _, targets in photos])

    def __call__(self, rng: np.random.Generator, side: int) -> tuple[Pixels, list[Target], float]:
        path, targets = self.photos[self.cumulative.searchsorted(rng.random() * self.cumulative[-1])]
        try:
            pixels = read_pixels(path)
        except UnmaskError:  # one broken photo must not end a long run
            return clutter(rng, side)
        if not targets:  # pictures without faces are few, and have none any way up
            pixels = np.ascontiguousarray(np.rot90(pixels, int(rng.integers(4))))
        scale = float(np.exp(rng.uniform(*np.log(self.zoom))))
        typical = float(np.median([target.face.size for target in targets] or [32]))
        return pixels, targets, float(np.clip(scale, 7 / typical, side * rng.uniform(0.3, 0.95) / typical))


@dataclass(frozen=True)
class Portraits:
    faces: FaceSet

    def __call__(self, rng: np.random.Generator, side: int) -> tuple[Pixels, list[Target], float]:
        face = self.faces[int(rng.integers(len(self.faces)))]
        wanted = side * (rng.uniform(0.35, 1.05) if rng.random() < 0.7 else rng.uniform(0.1, 0.35))
        scale = wanted / Face.around(face.landmarks).size
        pixels, matrix = _resize(face.pixels, scale)
        landmarks, label = transform(face.landmarks, matrix), WITHOUT_MASK
        if rng.random() < 0.55:
            wear = str(rng.choice(["proper", "under_nose", "chin"], p=[0.55, 0.33, 0.12]))
            drawn = draw_mask(pixels, landmarks, rng, wear=wear)
            pixels, label = drawn.pixels, WITH_MASK if wear == "proper" else WORN_WRONGLY
            if rng.random() < 0.12:  # as the pipeline shows it a photo with a user's own mask
                pixels[drawn.hole] = BLANK
        around = Face.around(landmarks)
        return pixels, [Target(Face(around.box, around.points, 1, label), BOX_AND_POINTS)], 1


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


def _resize(pixels: Pixels, scale: float) -> tuple[Pixels, np.ndarray]:
    old = np.array(pixels.shape[1::-1])
    new = np.maximum((old * scale).round().astype(int), 1)
    resized = cv2.resize(pixels, new.tolist(), interpolation=cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR)
    return resized, np.column_stack([np.diag(new / old), (0, 0)])


@dataclass(frozen=True)
class Scenes:
    """A square of one picture, or of four."""

    sources: Sequence[Source]
    probabilities: Sequence[float]
    size: int
    length: int

    def __len__(self) -> int:
        return self.length

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        side = self.size if rng.random() < 0.45 else self.size // 2
        canvas, placed = np.empty((self.size, self.size, 3), np.uint8), []
        for top in range(0, self.size, side):
            for left in range(0, self.size, side):
                canvas[top : top + side, left : left + side], targets = self._tile(side, rng)
                placed += [(target, np.array([left, top])) for target in targets]
        example: Example = {
            "pixels": canvas,
            "boxes": np.tile(np.array([0, 0, 1, 1], np.float32), (MOST_FACES, 1)),
            "points": np.zeros((MOST_FACES, 5, 2), np.float32),
            "labels": np.full(MOST_FACES, NO_LABEL),
            "kinds": np.full(MOST_FACES, ABSENT),
        }
        for slot, (target, corner) in enumerate(placed[:MOST_FACES]):
            face = target.face
            example["boxes"][slot], example["points"][slot] = face.box + np.tile(corner, 2), face.points + corner
            example["labels"][slot] = LABELS.index(face.label) if face.label else NO_LABEL
            example["kinds"][slot] = target.kind
        return example

    def _tile(self, side: int, rng: np.random.Generator) -> tuple[Pixels, list[Target]]:
        pixels, targets, scale = self.sources[rng.choice(len(self.sources), p=self.probabilities)](rng, side)
        shrunk, to_shrunk = _resize(pixels, scale) if scale < 0.7 else (pixels, np.eye(2, 3))
        shape, zoom = np.array(shrunk.shape[1::-1]), 1 if scale < 0.7 else scale
        focus = rng.random(2) * shape
        if targets and rng.random() < 0.85:
            interest = _interest(targets)
            face = targets[rng.choice(len(targets), p=interest / interest.sum())].face
            room = max(side - face.size * scale, 0.2 * side) / zoom
            focus = transform(face.box.reshape(2, 2).mean(0), to_shrunk) + rng.uniform(-0.5, 0.5, 2) * room
        if rng.random() < 0.7:  # mostly keep the tile inside the picture
            half = np.minimum(side / 2 / zoom, shape / 2)
            focus = focus.clip(half, shape - half)
        turn = rng.normal(0, 14 if rng.random() < 0.25 else 2)
        matrix = cv2.getRotationMatrix2D(focus.tolist(), turn, zoom)
        matrix[:, 2] += side / 2 - focus
        if mirror := rng.random() < 0.5:
            matrix[0] = (0, 0, side) - matrix[0]
        # Boxes count from a pixel's edge, and OpenCV from its centre.
        centred = matrix + np.column_stack([np.zeros((2, 2)), matrix[:, :2].sum(1) / 2 - 0.5])
        backdrop = np.full((side, side, 3), BLANK if rng.random() < 0.6 else rng.integers(256), np.uint8)
        tile = cv2.warpAffine(
            recolour(shrunk, rng, 0.9), centred, (side, side), backdrop, borderMode=cv2.BORDER_TRANSPARENT
        )
        tile = degrade(tile, rng, 0.5) if rng.random() < 0.2 else tile
        whole = matrix @ np.vstack([to_shrunk, (0, 0, 1)])
        moved = (_move(target, whole, side, mirror) for target in targets)
        return tile, [target for target in moved if target]


def _move(target: Target, matrix: np.ndarray, side: int, mirror: bool) -> Target | None:
    face = target.face
    half = (face.box[2:] - face.box[:2]) / 2
    # The box of the turned ellipse; that of the turned box would be too loose.
    centre, half = transform(face.box[:2] + half, matrix), np.linalg.norm(matrix[:, :2] * half, axis=1)
    box = np.r_[centre - half, centre + half].clip(0, side)
    visible = (box[2:] - box[:2]).prod() / (4 * half.prod())
    if not visible > 0.05:
        return None
    points = transform(face.points, matrix)[[1, 0, 2, 4, 3] if mirror else slice(None)]
    kind = target.kind if visible > 0.55 and half.max() > 2.5 else IGNORED
    return Target(Face(box, points, face.score, face.label), kind)
