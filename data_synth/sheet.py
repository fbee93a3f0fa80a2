"""The grid of texels over a mask's fabric, and noise on it. Nothing random depends on the grid's size."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from data_synth.curves import steps

HALF_WIDTH = 0.75  # of the fabric, whose height is 1; about the face's own units
SIDE_HEIGHT = 0.5


@dataclass(frozen=True)
class Sheet:
    u: np.ndarray  # (1, W) from -1 to 1
    v: np.ndarray  # (H, 1) from 0 to 1
    x: np.ndarray  # (H, W) true distances from the middle: the sides are gathered, so v alone would squash a print
    y: np.ndarray

    @property
    def size(self) -> tuple[int, int]:
        return len(self.v), self.u.size

    def step(self, distance: np.ndarray, softness: float = 0) -> np.ndarray:
        """1 where the distance is positive, with an anti-aliased edge."""
        return (distance * (1 / (softness + 1.2 / len(self.v))) + 0.5).clip(0, 1)

    def line(self, distance: np.ndarray, width: float) -> np.ndarray:
        """1 where the distance is 0. A line thinner than a texel gets fainter instead."""
        drawn = max(width, 1.1 / len(self.v))
        return np.maximum(width / drawn - np.abs(distance) * (width / drawn**2), 0)

    def noise(self, rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
        down, across = _enlarging(rows, len(self.v)), _enlarging(columns, self.u.size)
        return down @ rng.standard_normal((rows, columns), np.float32) @ across.T

    def wobble(self, rng: np.random.Generator, kinks: int) -> np.ndarray:
        """(1, W): a random line of straight pieces, as stiff fabric bends."""
        knots = 2 * steps(kinks) - 1 + (rng.random(kinks) - 0.5) * (1.4 / kinks)
        return np.interp(self.u, knots, rng.standard_normal(kinks)).astype(np.float32)


@functools.cache
def sheet_of(rows: int) -> Sheet:
    u = np.linspace(-1, 1, rows * 3 // 2, dtype=np.float32)[None]
    v = np.linspace(0, 1, rows, dtype=np.float32)[:, None]
    return Sheet(u, v, HALF_WIDTH * u + 0 * v, (v - 0.5) * (1 - (1 - SIDE_HEIGHT) * np.abs(u) ** 1.5))


@functools.cache
def _enlarging(cells: int, size: int) -> np.ndarray:
    """Cubic interpolation as a (size, cells) matrix, which is several times as fast for so few cells."""
    return cv2.resize(np.eye(cells, dtype=np.float32), (cells, size), interpolation=cv2.INTER_CUBIC)


def smooth_noise(rng: np.random.Generator, cells: tuple[int, int], size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(rng.standard_normal(cells, np.float32), size[::-1], interpolation=cv2.INTER_CUBIC)


@functools.cache
def noise_tile() -> np.ndarray:
    """One tile for every mask, since drawing as many numbers would take longer than the rest.

    It is a little smooth, or its strength would pulse as it is moved by fractions of a pixel.
    """
    tile = cv2.GaussianBlur(np.random.default_rng(0).standard_normal((256, 256), np.float32), (0, 0), 0.55)
    return tile / tile.std()
