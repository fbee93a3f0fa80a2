"""The project's own detector on photos of any size: a pyramid for large faces, tiles for large photos."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from unmask.conventions import BLANK, Pixels
from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.faces.face import LABELS, Face
from unmask.io.stored import StoredNetwork
from unmask.networks.detector import SIDE_MULTIPLE, DetectorNetwork, decode

SMALLEST_FACE = 12  # pixels, by default
FINEST_FACE = 12  # pixels that the smallest face asked for is given on the first level
ENLARGED_PIXELS = 640 * 480  # no picture is enlarged beyond this
LARGEST_FACE = 110  # on one level; the boxes of much larger faces fall short
LEVEL_STEP = 3
TILE, TILE_MARGIN = 1280, 128
BATCH_PIXELS = 400_000  # larger batches fall out of a CPU's cache
MOST_PROPOSALS = 20_000  # per tile


@dataclass(frozen=True)
class _View:
    """A tile of one level of one photo's pyramid."""

    photo: int
    pixels: Pixels
    origin: tuple[int, int]
    scale: np.ndarray  # photo pixels per view pixel, in x and y
    core: tuple[float, float, float, float]  # a face belongs to the tile whose core holds its centre
    sizes: tuple[float, float]


class Detector:
    network_class: type[StoredNetwork] = DetectorNetwork

    def __init__(
        self,
        weights: str | Path | None = None,
        threshold: float = 0.5,
        runtime: Runtime | None = None,
        smallest_face: float = SMALLEST_FACE,
    ) -> None:
        """Faces of `smallest_face` pixels are scaled to the size that the network is sure of."""
        if not smallest_face > 0:
            raise UnmaskError(f"smallest_face must be above 0, not {smallest_face}")
        self.threshold, self.smallest_face, self.runtime = threshold, smallest_face, runtime or Runtime()
        self.network = self.runtime.prepare(self.network_class.from_pretrained(weights))

    def __call__(self, photos: list[Pixels]) -> list[list[Face]]:
        by_shape = defaultdict(list)
        for number, pixels in enumerate(photos):
            for view in self._views(number, pixels):
                by_shape[tuple(side + -side % SIDE_MULTIPLE for side in view.pixels.shape[:2])].append(view)
        found: list[list[np.ndarray]] = [[] for _ in photos]
        for (height, width), views in by_shape.items():
            count = max(1, BATCH_PIXELS * (1 if self.runtime.device.type == "cpu" else 20) // (height * width))
            for first in range(0, len(views), count):
                batch = views[first : first + count]
                for view, rows in zip(batch, self._propose(batch, height, width), strict=True):
                    found[view.photo].append(rows)
        return [merge(np.vstack(rows), pixels.shape) for rows, pixels in zip(found, photos, strict=True)]

    def _views(self, number: int, pixels: Pixels) -> Iterator[_View]:
        full = np.array(pixels.shape[1::-1])
        # However small the faces asked for, a photo is not shrunk below what a portrait needs.
        scale, smallest = max(FINEST_FACE / self.smallest_face, min(1, 96 / full.min())), 0
        scale = min(scale, max(1, (ENLARGED_PIXELS / full.prod()) ** 0.5))
        while True:
            size = np.maximum((full * scale).round().astype(int), 1)
            if scale != 1:
                pixels = cv2.resize(
                    pixels, size.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
                )
            last = size.min() <= 1.25 * LARGEST_FACE
            sizes = (smallest, np.inf if last else 1.25 * LARGEST_FACE)
            for (left, x0, x1), (top, y0, y1) in itertools.product(*map(_tiles, size)):
                tile = pixels[top : top + TILE, left : left + TILE]
                yield _View(number, tile, (left, top), full / size, (x0, y0, x1, y1), sizes)
            if last:
                return
            scale, smallest = scale / LEVEL_STEP, int(0.7 * LARGEST_FACE / LEVEL_STEP)

    def _propose(self, views: list[_View], height: int, width: int) -> Iterator[np.ndarray]:
        """Each view's rows of `_proposals`, in the photo's pixels."""
        padded = [
            cv2.copyMakeBorder(
                x, 0, height - x.shape[0], 0, width - x.shape[1], cv2.BORDER_CONSTANT, value=(BLANK,) * 3
            )
            for x in (view.pixels for view in views)
        ]
        for view, rows in zip(views, self._proposals(self.runtime.images(padded)), strict=True):
            rows[:, :14] += np.tile(view.origin, 7)
            centre, size = (rows[:, :2] + rows[:, 2:4]) / 2, (rows[:, 2:4] - rows[:, :2]).max(1)
            inside = ((centre >= view.core[:2]) & (centre < view.core[2:])).all(1)
            rows = rows[inside & (size >= view.sizes[0]) & (size <= view.sizes[1])]
            rows[:, :14] *= np.tile(view.scale, 7)
            yield rows[np.argsort(-rows[:, -1])[:MOST_PROPOSALS]]

    def _proposals(self, images: torch.Tensor) -> list[np.ndarray]:
        """Per picture, rows of box (4), landmarks (10), class probabilities (3) and score."""
        with self.runtime.inference():
            raw = self.network(images).cpu()
        cells = (raw[..., 0].sigmoid() >= self.threshold).nonzero()
        logit, classes, boxes, points = decode(raw[tuple(cells.T)], cells[:, [2, 1]])
        table = torch.cat([boxes, points.flatten(1), classes.softmax(1), logit.sigmoid()[:, None]], 1).double().numpy()
        return [table[cells[:, 0].numpy() == index] for index in range(len(images))]


def _tiles(length: int) -> Iterator[tuple[int, float, float]]:
    """Each tile's start, and the span of its core; cores meet edge to edge."""
    starts = range(0, max(length - 2 * TILE_MARGIN, 1), TILE - 2 * TILE_MARGIN)
    for start in starts:
        yield (
            start,
            start + TILE_MARGIN if start else -np.inf,
            np.inf if start == starts[-1] else start + TILE - TILE_MARGIN,
        )


def merge(rows: np.ndarray, shape: tuple[int, ...]) -> list[Face]:
    """Non-maximum suppression in which the suppressed proposals vote on the box, landmarks and class."""
    rows, faces = rows[np.argsort(-rows[:, -1], kind="stable")], []
    while len(rows):
        areas = (rows[:, 2:4] - rows[:, :2]).prod(1)
        shared = (np.minimum(rows[:, 2:4], rows[0, 2:4]) - np.maximum(rows[:, :2], rows[0, :2])).clip(0).prod(1)
        overlap = shared / (areas + areas[0] - shared)
        voters = rows[overlap > 0.55]
        mean = np.average(voters, 0, voters[:, -1] ** 2)
        box = mean[:4].clip(0, np.tile(shape[1::-1], 2))
        if (box[2:] > box[:2]).all():
            points, probabilities = mean[4:14].reshape(5, 2), mean[14:17]
            faces.append(Face(box, points, float(rows[0, -1]), LABELS[probabilities.argmax()], probabilities))
        rows = rows[(overlap < 0.35) & (shared < 0.75 * np.minimum(areas, areas[0]))]
    return faces
