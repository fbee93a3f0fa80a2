"""Training scenes for the detector: mosaics of pictures at any roll, with heads from other pictures pasted in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from data_synth.landmarks import transform
from unmask.conventions import BLANK, Pixels
from unmask.faces.face import LABELS, Face
from unmask.training.data.augment import degrade, recolour
from unmask.training.data.scene_sources import ABSENT, IGNORED, Source, Target, interest, resize
from unmask.training.task import Example

MOST_FACES = 96
NO_LABEL = len(LABELS)
MIRRORED_POINTS = [1, 0, 2, 4, 3]
LEAST_VISIBLE = 0.5  # of a face that is taught


@dataclass(frozen=True)
class Scenes:
    """A square of one picture, or of four."""

    sources: Sequence[Source]
    probabilities: Sequence[float]
    size: int
    length: int
    heads: Sequence[Source] = ()  # pasted in, so that rare faces get new surroundings and others are half hidden

    def __len__(self) -> int:
        return self.length

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        side = self.size if rng.random() < 0.3 else self.size // 2
        canvas, placed = np.empty((self.size, self.size, 3), np.uint8), list[Target]()
        for top in range(0, self.size, side):
            for left in range(0, self.size, side):
                source = self.sources[rng.choice(len(self.sources), p=self.probabilities)]
                canvas[top : top + side, left : left + side], targets = _tile(source, side, rng)
                placed += [_shifted(target, np.array([left, top])) for target in targets]
        for _ in range(rng.integers(3) if self.heads else 0):
            placed = _paste_head(canvas, placed, self.heads[int(rng.integers(len(self.heads)))], rng)
        example: Example = {
            "pixels": canvas,
            "boxes": np.tile(np.array([0, 0, 1, 1], np.float32), (MOST_FACES, 1)),
            "points": np.zeros((MOST_FACES, 5, 2), np.float32),
            "labels": np.full(MOST_FACES, NO_LABEL),
            "kinds": np.full(MOST_FACES, ABSENT),
        }
        for slot, target in enumerate(placed[:MOST_FACES]):
            face = target.face
            example["boxes"][slot], example["points"][slot] = face.box, face.points
            example["labels"][slot] = LABELS.index(face.label) if face.label else NO_LABEL
            example["kinds"][slot] = target.kind
        return example


def _roll(rng: np.random.Generator) -> float:
    """Degrees. Quarter turns are added on the device, so this range completes the circle."""
    kind = rng.random()
    return rng.uniform(-45, 45) if kind < 0.2 else rng.normal(0, 10 if kind < 0.35 else 2)


def _tile(source: Source, side: int, rng: np.random.Generator) -> tuple[Pixels, list[Target]]:
    pixels, targets, scale = source(rng, side)
    shrunk, to_shrunk = resize(pixels, scale) if scale < 0.7 else (pixels, np.eye(2, 3))
    shape, zoom = np.array(shrunk.shape[1::-1]), 1 if scale < 0.7 else scale
    focus = rng.random(2) * shape
    if targets and rng.random() < 0.85:
        face = _pick(targets, rng).face
        room = max(side - face.size * scale, 0.2 * side) / zoom
        focus = transform(face.box.reshape(2, 2).mean(0), to_shrunk) + rng.uniform(-0.5, 0.5, 2) * room
    if rng.random() < 0.7:  # mostly keep the tile inside the picture
        half = np.minimum(side / 2 / zoom, shape / 2)
        focus = focus.clip(half, shape - half)
    matrix = cv2.getRotationMatrix2D(focus.tolist(), _roll(rng), zoom)
    matrix[:, 2] += side / 2 - focus
    if mirror := rng.random() < 0.5:
        matrix[0] = (0, 0, side) - matrix[0]
    # Boxes count from a pixel's edge, and OpenCV from its centre.
    centred = matrix + np.column_stack([np.zeros((2, 2)), matrix[:, :2].sum(1) / 2 - 0.5])
    level = int(rng.choice([BLANK, 0, rng.integers(256)], p=[0.5, 0.2, 0.3]))
    # A tight portrait's edge must not be what gives its face away.
    border = cv2.BORDER_REPLICATE if len(targets) == 1 and rng.random() < 0.4 else cv2.BORDER_CONSTANT
    tile = cv2.warpAffine(
        recolour(shrunk, rng, 0.9), centred, (side, side), borderMode=border, borderValue=(level,) * 3
    )
    tile = degrade(tile, rng, 0.4) if rng.random() < 0.25 else tile
    return tile, _moved(targets, matrix @ np.vstack([to_shrunk, (0, 0, 1)]), side, mirror)


def _pick(targets: list[Target], rng: np.random.Generator, power: float = 1) -> Target:
    weights = interest(targets) ** power
    return targets[rng.choice(len(targets), p=weights / weights.sum())]


def _moved(targets: list[Target], matrix: np.ndarray, side: int, mirror: bool) -> list[Target]:
    """Those that are still in a tile of this side."""
    boxes = np.array([target.face.box for target in targets], float).reshape(-1, 4)
    halves = (boxes[:, 2:] - boxes[:, :2]) / 2
    # The box of the turned ellipse; that of the turned box would be too loose.
    centres, halves = transform(boxes[:, :2] + halves, matrix), np.sqrt(halves**2 @ matrix[:, :2].T ** 2)
    boxes = np.hstack([centres - halves, centres + halves]).clip(0, side)
    visible, moved = (boxes[:, 2:] - boxes[:, :2]).prod(1) / (4 * halves.prod(1) + 1e-9), []
    for index in np.flatnonzero(visible > 0.05):
        target = targets[index]
        points = transform(target.face.points, matrix)[MIRRORED_POINTS if mirror else slice(None)]
        kind = target.kind if visible[index] > LEAST_VISIBLE and halves[index].max() > 2.5 else IGNORED
        moved.append(Target(Face(boxes[index], points, target.face.score, target.face.label), kind))
    return moved


def _shifted(target: Target, by: np.ndarray) -> Target:
    face = target.face
    return Target(Face(face.box + np.r_[by, by], face.points + by, face.score, face.label), target.kind)


def _paste_head(canvas: Pixels, placed: list[Target], source: Source, rng: np.random.Generator) -> list[Target]:
    """Blend one head into the canvas, in place (copy-paste, Ghiasi et al. 2021). Gives the canvas's targets."""
    wanted = min(np.exp(rng.uniform(np.log(12), np.log(110))), len(canvas) / 2)
    pixels, targets, _ = source(rng, round(2 * wanted))
    if not (taught := [target for target in targets if target.kind > IGNORED]):
        return placed
    head = _pick(taught, rng, 2).face
    scale, middle = min(wanted / head.size, 1.5), head.box.reshape(2, 2).mean(0)
    reach = head.size * rng.uniform(0.75, 1)
    low, high = (np.clip(x, 0, pixels.shape[1::-1]).astype(int) for x in (middle - reach, middle + reach + 1))
    if (high - low).min() * scale < 6:
        return placed
    patch, to_patch = resize(recolour(pixels[low[1] : high[1], low[0] : high[0]], rng, 0.7), scale)
    shape = np.array(patch.shape[1::-1])
    if shape.max() > len(canvas):
        return placed
    corner = rng.integers(len(canvas) - shape + 1)
    if placed and rng.random() < 0.4:  # beside another face, as in a crowd
        beside = placed[rng.integers(len(placed))].face.box.reshape(2, 2).mean(0)
        corner = np.clip(beside + shape * (rng.choice([-1.05, 0.05]), -0.3), 0, len(canvas) - shape).astype(int)
    x, y = (np.abs(np.linspace(-1, 1, count, dtype=np.float32)) ** 3 for count in shape)
    opacity = ((1 - x - y[:, None]) * 3).clip(0, 1)
    region = canvas[corner[1] : corner[1] + shape[1], corner[0] : corner[0] + shape[0]]
    region[:] = cv2.blendLinear(patch, region, opacity, 1 - opacity)

    def covered(target: Target) -> float:
        left, top, right, bottom = (target.face.box - np.r_[corner, corner]).round().clip(0).astype(int)
        return float(opacity[top:bottom, left:right].sum() / (target.face.box[2:] - target.face.box[:2]).prod())

    to_patch[:, 2] = corner - to_patch[:, :2] @ low
    arrivals = ((x, covered(x)) for x in _moved(targets, to_patch, len(canvas), mirror=False))
    return [
        *(x if fraction > 0.7 else replace(x, kind=IGNORED) for x, fraction in arrivals if fraction > 0.1),
        *(x if covered(x) < LEAST_VISIBLE else replace(x, kind=IGNORED) for x in placed),
    ]
