"""Where a mask lies on a face: a mesh over its fabric, and its ear loops, in the upright units of `to_face_units`.

The fabric has its own coordinates: u runs from -1 to 1 between the ears, and v from 0 at the nose to 1 under the chin.
Each half is a Coons patch between the centre line and that side's three edges. For a given seed every point is a
continuous function of the landmarks, so a mask follows a moving face.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from data_synth.curves import Curve, along, between, border, ramp, smooth_line, steps, to_complex, to_points
from data_synth.landmarks import CHIN, LOWER_LIP, NOSE_BASE, NOSE_TIP, UPPER_LIP, Points, head_turn
from data_synth.loops import Loop, Strap, ear_loop

type Span = tuple[float, float]

ROWS, COLUMNS = 21, 11  # of nodes, in each half
RIDGE_KNOTS = (0, 0.24, 0.56, 0.86, 1)  # the v of each point of `centre_line`
WRAP = math.radians(72)  # how far the fabric has turned from the front by its side edges
SLIP = {"proper": 0.0, "under_nose": 0.8, "chin": 2.2}  # in jaw landmarks
WEARS = tuple(SLIP)
_JAW = np.arange(9.0)


@dataclass(frozen=True)
class Cut:
    """The ranges that one style's shape is drawn from."""

    width: Span  # fraction of the way from the nose to the jaw's edge
    side_top: Span  # jaw landmark level with the upper corner; 0 is at the ear, 8 the chin
    side_bottom: Span
    drop: Span  # reach below the chin
    bulge: Span  # stand-off from the nose and mouth
    sag: Span  # how far the top edge dips under the eyes
    fullness: Span  # of the lower edge: 0 runs straight to the chin, 1 follows the jaw
    unevenness: float = 0.01
    bluntness: float = 0.35  # of the centre line, which is a sharp fold at 0
    gape: float = 0.02  # how far a stiff side edge stands off the jaw


CUTS = {
    "surgical": Cut(
        (0.97, 1.03), (1.0, 1.8), (3.6, 4.3), (0.03, 0.13), (0.03, 0.07), (0, 0.03), (0.9, 1.2), gape=0.075
    ),
    "cup": Cut((0.84, 0.94), (2.3, 2.8), (4.3, 4.8), (0.02, 0.08), (0.13, 0.19), (-0.03, 0), (1.0, 1.3), 0.002, 0.6),
    "fold": Cut((0.94, 1.03), (1.8, 2.4), (3.7, 4.3), (0.06, 0.16), (0.12, 0.2), (0, 0.04), (0.7, 1.1), 0.004, 0.08),
    "cloth": Cut((0.98, 1.03), (1.2, 2.0), (3.3, 4.2), (0.02, 0.11), (0.04, 0.1), (0, 0.045), (0.9, 1.15), 0.006, 0.25),
    "gaiter": Cut((1.02, 1.06), (0.9, 1.5), (3.6, 4.2), (0.3, 0.45), (0.03, 0.06), (0.02, 0.06), (1, 1), 0.016),
}
STYLES = tuple(CUTS)


@dataclass(frozen=True)
class Shape:
    mesh: Curve  # (ROWS, 2 * COLUMNS - 1), at even steps of v, and from the picture's left to its right
    u: np.ndarray  # of each column; the far side's stops where the fabric turns out of sight
    loops: list[Loop]
    yaw: float  # radians
    head: Curve  # what its shadow can fall on

    @property
    def outline(self) -> Curve:
        return border(self.mesh)

    @property
    def bands(self) -> list[Curve]:
        return [band for loop in self.loops for band in loop.bands]


def head_outline(face: Curve, yaw: float) -> Curve:
    """The face and neck, roughly: all that a mask's shadow can fall on."""
    neck = face[[12, 4]] + 0.7j - 0.4 * math.sin(yaw)
    return to_complex(cv2.convexHull(to_points(np.concatenate([face[:31], neck])).astype(np.float32))[:, 0])


def true_yaw(face: Points) -> float:
    """In radians. `head_turn` understates large turns, since the far jaw's landmarks stay on the outline."""
    turn = head_turn(face)
    return math.copysign(math.radians(np.interp(abs(turn), (0, 20, 30, 37), (0, 30, 58, 80))), turn)


def profile_weight(yaw: float) -> float:
    """0 until the nose starts to break the far cheek's outline, and 1 in profile."""
    return ramp(abs(yaw), math.radians(30), math.radians(54))


def jaw_from_ear(face: Curve, outward: int) -> Curve:
    return face[:9] if outward < 0 else face[16:7:-1]


def centre_line(face: Curve, wear: str, yaw: float, height: float, bulge: float, drop: float) -> list[complex]:
    """The top edge, nose tip, lips, ball of the chin and bottom edge. `height` is the top's, from 0 to 1."""
    turn = math.sin(yaw)
    # In profile the face's outline lies beyond its landmarks, most of all at the chin and the nose.
    ahead = math.copysign(profile_weight(yaw), yaw)
    chin, bottom = face[CHIN] + 0.13 * turn + 0.04 * ahead - 0.04j, face[CHIN] - 0.04 * ahead + 1j * drop
    if wear == "proper":
        top = along(face[27:31], 1.7 - height) + 0.03 * turn + 0.025 * ahead
        tip = face[NOSE_TIP] + (0.03 + 0.4 * bulge) * turn + 0.075 * ahead + 0.03j
    else:
        between = (
            face[[UPPER_LIP, NOSE_BASE]]
            if wear == "under_nose"
            else [along(face[[LOWER_LIP, CHIN]], 0.5), face[LOWER_LIP]]
        )
        top = along(np.array(between), 0.4 + 0.5 * height) + 0.03 * turn + 0.02 * ahead
        tip = 0.72 * top + 0.28 * chin + 0.05 * turn
    lips = 0.5 * (tip + chin) + (bulge if wear == "proper" else 0.04) * 0.7 * turn
    chin += 0.45j * max(drop - 0.1, 0)
    return [top, tip, lips, chin, bottom]


def fit_shape(points: Points, style: str, wear: str, rng: np.random.Generator) -> Shape:
    """Draw one mask's shape for (68, 2) landmarks in upright units."""
    cut, face, yaw, slip = CUTS[style], to_complex(points), true_yaw(points), SLIP[wear]
    spans = np.array([cut.width, cut.side_top, cut.side_bottom, cut.drop, cut.bulge, cut.sag, cut.fullness, (0, 1)])
    width, first, last, drop, bulge, sag, fullness, height = rng.uniform(*spans.T).tolist()
    drop += (0.1 if style in ("cup", "fold") else 0.04) * slip  # a stiff mask cannot bunch up
    centre = centre_line(face, wear, yaw, height, bulge, drop)
    ridge = smooth_line(centre, RIDGE_KNOTS, ROWS, 0.015 + 0.125 * cut.bluntness)
    strap = Strap.draw(style, rng)

    halves, columns, loops = [], [], []
    for outward in (-1, 1):
        jaw, facing = jaw_from_ear(face, outward), -outward * yaw  # positive on the cheek turned to the camera
        near, far = max(math.sin(facing), 0), ramp(-facing, 0.1, 0.7)
        upper, lower = first + 0.8 * slip + rng.normal(0, 0.1), last + 0.45 * slip + rng.normal(0, 0.1)
        # The near cheek shows between mask and ear. On the far one the mask wraps out of sight, and so ends on the jaw.
        reach = width - (0.06 if style == "gaiter" else 0.33) * near + ramp(-facing, 0, 0.4) * (1.06 - width)
        lower += 0.5 * near + far * (6.8 - lower)
        levels = np.interp(between(upper, lower, 5), _JAW, jaw)
        inset = between(reach, max(reach, 1.02 - 0.1 * near) if style != "cup" else reach + 0.12 * near, 5)
        side = (
            face[CHIN].real
            + inset * (levels.real - face[CHIN].real)
            + 1j * levels.imag
            + (0.012 + 0.02 * far) * outward
        )
        under = np.interp(between(lower, 8, 5), _JAW, jaw)
        under += between(side[-1] - under[0], ridge[-1] - under[-1], 5)
        under += (fullness - 1) * (under - between(under[0], under[-1], 5))
        if style == "gaiter":
            hem = complex(0.8 * side[2].real + 0.1 * outward - 0.25 * math.sin(yaw), ridge[-1].imag - 0.16)
            side = np.array([side[0], side[2], side[4] + 0.03 * outward, (side[4] + hem) / 2 + 0.02j, hem])
            under = between(hem, ridge[-1], 5) + np.array([0, 0.04j, 0.06j, 0.04j, 0])
        side[0] += far * complex(-0.05 * outward, 0.015)
        side += outward * cut.gape * rng.uniform(0.2, 1) * (1 - far) * steps(5) ** 2
        side = smooth_line(side, None, ROWS, 0.08)
        side = _beyond(ridge, side, outward, far, ramp(-facing, 0.9, 1.35))
        under[0] = side[-1]

        sweep = min(WRAP, math.pi / 2 + facing)
        angles = between(0, sweep, COLUMNS)
        across = (np.sin(angles - facing) + math.sin(facing)) / (math.sin(sweep - facing) + math.sin(facing))
        across = 0.7 * across + 0.3 * angles / sweep
        bottom = smooth_line(under[::-1], None, 33, 0.07)
        bottom = np.interp(0.5 * across + 0.5 * angles / sweep, steps(33), bottom)
        bottom = bottom.real + 1j * (
            ridge[-1].imag + (bottom - ridge[-1]).imag * _rounded(across, cut.bluntness) / (across + 1e-9)
        )
        dip = sag * (1 - far) if wear == "proper" else -0.01
        halves.append(
            _coons(ridge, side, _top_edge(ridge[0], side[0], across, dip, style), bottom, across, cut.bluntness)
        )
        columns.append(outward * angles / WRAP)
        if style != "gaiter":
            loops.append(ear_loop(halves[-1], jaw, outward, facing, strap))

    mesh = np.hstack([halves[0][:, :0:-1], halves[1]])
    bumps = (rng.standard_normal((11, 7, 2)) @ (1, 1j)) * cut.unevenness
    bumps = smooth_line(smooth_line(bumps, None, ROWS, 0.02).T, None, mesh.shape[1], 0.05)
    return Shape(mesh + bumps.T, np.concatenate([columns[0][:0:-1], columns[1]]), loops, yaw, head_outline(face, yaw))


def _beyond(ridge: Curve, side: Curve, outward: int, far: float, hidden: float) -> Curve:
    """The far edge is an outline, so it cannot lie within the centre line; in profile it is the centre line."""
    side = side + hidden * (ridge - side)
    margin = 0.008 + 0.04 * (1 - hidden) * np.sin(between(0, np.pi, ROWS))
    short = outward * (np.interp(side.imag, np.maximum.accumulate(ridge.imag), ridge.real) - side.real) + margin
    return side + outward * far * np.maximum(short, 0)


def _rounded(across: np.ndarray, radius: float) -> np.ndarray:
    """From 0 to 1 as `across` is, but level at the start, so that the two halves meet without a corner."""
    return (np.hypot(across, radius) - radius) / (math.hypot(1, radius) - radius)


def _top_edge(nose: complex, corner: complex, across: np.ndarray, sag: float, style: str) -> Curve:
    """It is rounded over the nose, and dips under the eye."""
    fall = _rounded(across, 0.5 if style == "cup" else 0.14)
    dip = 8 * fall * (1 - fall) ** 2
    return nose + across * (corner - nose).real + 1j * (fall * (corner - nose).imag + sag * dip)


def _coons(ridge: Curve, side: Curve, top: Curve, bottom: Curve, across: np.ndarray, bluntness: float) -> Curve:
    reach = (side - ridge)[:, None]
    ruled = ridge[:, None] + across * reach.real + 1j * _rounded(across, bluntness) * reach.imag
    down = steps(ROWS)[:, None]
    return ruled + (1 - down) ** 3 * (top - ruled[0]) + down**2 * (bottom - ruled[-1])
