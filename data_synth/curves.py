"""Lines in the plane. A point is a complex number, x + iy, wherever that shortens the arithmetic."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from data_synth.landmarks import Points

type Curve = NDArray[np.complexfloating]


def to_complex(points: Points) -> Curve:
    return points[..., 0] + 1j * points[..., 1]


def to_points(curve: Curve) -> Points:
    return np.ascontiguousarray(curve, complex)[..., None].view(float)


def along(points: np.ndarray, position: float) -> np.ndarray:
    index = min(int(position), len(points) - 2)
    return points[index] + (position - index) * (points[index + 1] - points[index])


@functools.cache
def steps(count: int) -> np.ndarray:
    """Even steps from 0 to 1, kept, since `linspace` takes longer than the sums that it is used in."""
    return np.linspace(0, 1, count)


def between(start: complex, end: complex, count: int) -> np.ndarray:
    return start + (end - start) * steps(count)


def ramp(value: float, start: float, end: float) -> float:
    """0 up to `start`, 1 from `end`, and straight between."""
    return min(max((value - start) / (end - start), 0.0), 1.0)


def smooth_line(
    points: Sequence[complex] | Curve, knots: tuple[float, ...] | None, count: int, rounding: float
) -> Curve:
    """`count` samples of the polyline that reaches each point at its knot (0 to 1), with its corners rounded.

    Without knots, they are evenly spaced.
    """
    return _weights(knots or len(points), count, rounding) @ np.asarray(points)


@functools.cache
def _weights(knots: tuple[float, ...] | int, count: int, rounding: float) -> np.ndarray:
    """Gaussian smoothing, of a line that is mirrored through its ends so that they stay in place."""
    fine = np.linspace(0, 1, 101)
    places = steps(knots) if isinstance(knots, int) else np.array(knots)
    hats = np.column_stack([np.interp(fine, places, row) for row in np.eye(len(places))])
    kernel = np.exp(-0.5 * ((np.linspace(0, 1, count)[:, None] - np.linspace(-1, 2, 301)) / rounding) ** 2)
    return kernel / kernel.sum(1, keepdims=True) @ np.pad(hats, ((100, 100), (0, 0)), "reflect", reflect_type="odd")


def ribbon(centre: Curve, widths: np.ndarray) -> Curve:
    """The outline of a band along a line."""
    tangent = np.diff(centre)
    tangent = np.concatenate([tangent[:1], tangent[:-1] + tangent[1:], tangent[-1:]])
    offset = 0.5j * widths * tangent / (np.abs(tangent) + 1e-9)
    return np.concatenate([centre + offset, (centre - offset)[::-1]])


def border(mesh: Curve) -> Curve:
    """The outline of a grid of nodes."""
    return np.concatenate([mesh[0], mesh[1:-1, -1], mesh[-1, ::-1], mesh[-2:0:-1, 0]])
