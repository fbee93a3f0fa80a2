"""Where a mask lies on a face: its outline and straps, in the upright units of `to_face_units`."""

from dataclasses import dataclass

import cv2
import numpy as np

from data_synth.landmarks import CHIN, JAW, LOWER_LIP, NOSE_BASE, NOSE_TIP, UPPER_LIP, Points, head_turn, transform

Span = tuple[float, float]


@dataclass(frozen=True)
class Cut:
    """The ranges that one style's shape is drawn from."""

    width: Span  # fraction of the way from the nose to the jaw's edge
    side_top: Span  # jaw landmark level with the upper corner; 0 is at the ear, 8 the chin
    side_bottom: Span
    drop: Span  # reach below the chin
    bulge: Span  # stand-off from the nose and mouth
    sag: Span  # how far the top edge dips under the eyes
    strap: Span  # strap width
    headband: float  # probability of straps round the head, not the ears
    rounding: int = 2


CUTS = {
    "surgical": Cut(
        (0.9, 1.04), (1.2, 2.2), (4.0, 5.2), (-0.01, 0.17), (0.02, 0.07), (-0.03, 0.03), (0.012, 0.028), 0.15
    ),
    "cup": Cut((0.72, 0.92), (2.4, 3.2), (4.2, 5.0), (0.0, 0.13), (0.1, 0.2), (-0.02, 0.02), (0.025, 0.055), 0.95, 3),
    "fold": Cut((0.88, 1.04), (1.7, 2.7), (3.8, 4.8), (0.02, 0.19), (0.1, 0.22), (0.0, 0.05), (0.018, 0.04), 0.3, 1),
    "cloth": Cut(
        (0.94, 1.06), (1.0, 2.2), (3.2, 4.8), (-0.015, 0.14), (0.03, 0.11), (-0.02, 0.05), (0.016, 0.065), 0.1
    ),
    "gaiter": Cut((1.02, 1.12), (0.6, 1.8), (3.5, 4.5), (0.25, 0.5), (0.02, 0.06), (-0.02, 0.04), (0.0, 0.0), 0.0),
}
STYLES = tuple(CUTS)
WEARS = ("proper", "under_nose", "chin")
PROFILE_TURNS = (24, 34)  # the `head_turn` at which the nose starts to break the far cheek's outline, and a profile's


@dataclass(frozen=True)
class Shape:
    outline: Points  # closed polygon
    ridge: Points  # centre line, top to bottom
    straps: list[Points]
    strap_width: float


def along(points: Points, position: float) -> Points:
    index = min(int(position), len(points) - 2)
    return points[index] + (position - index) * (points[index + 1] - points[index])


def round_corners(points: Points, times: int) -> Points:
    """Chaikin's corner cutting on an open line, keeping its ends."""
    for _ in range(times):
        cuts = np.stack([0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]], 1)
        points = np.vstack([points[:1], cuts.reshape(-1, 2), points[-1:]])
    return points


def _ridge(face: Points, wear: str, forward: Points, drop: float, rng: np.random.Generator) -> Points:
    bottom = face[CHIN] + (0, drop)
    if wear == "proper":
        peak = along(face[27:31], rng.uniform(0.3, 1.9)) + 0.25 * forward
        lips = np.array([0.65 * face[NOSE_TIP, 0] + 0.35 * face[CHIN, 0], face[LOWER_LIP, 1]])
        return np.array([peak, face[NOSE_TIP] + forward, lips + forward, bottom + 0.2 * forward])
    if wear == "under_nose":
        peak = along(face[[NOSE_BASE, UPPER_LIP]], rng.uniform(0, 0.7))
    else:
        peak = along(face[[LOWER_LIP, CHIN]], rng.uniform(0.05, 0.6))
    return np.linspace(peak, bottom, 4) + np.outer([0.2, 0.7, 0.6, 0.1], forward)


def _straps(jaw: Points, corners: Points, outward: float, headband: bool, rng: np.random.Generator) -> list[Points]:
    """One side's two straps; `jaw` runs from that side's ear to the chin."""
    if headband:
        reach = rng.uniform(0, 0.07)  # past the face's edge they go behind the head
        ends = [jaw[0] + (outward * reach, rng.uniform(-0.3, -0.05)), jaw[3] + (outward * reach, rng.uniform(0, 0.1))]
    else:
        reach = rng.uniform(0.02, 0.12)
        ends = [jaw[0] + (outward * reach, rng.uniform(-0.07, 0.05)), jaw[2] + (outward * reach / 2, 0.03)]
    tucked = corners - (0.05 * outward, -0.02)
    return [
        round_corners(np.array([start, (start + end) / 2 + (0.015 * outward, 0.015), end]), 2)
        for start, end in zip(tucked, ends, strict=True)
    ]


def fit_shape(face: Points, style: str, wear: str, rng: np.random.Generator) -> Shape:
    """Draw one mask's shape for (68, 2) landmarks in upright units."""
    cut = CUTS[style]
    degrees = head_turn(face)
    turn, profile = np.sin(np.radians(degrees)), float(np.interp(abs(degrees), PROFILE_TURNS, (0, 1)))
    ahead = np.array([np.sign(turn) * profile, 0])
    slipped = {"proper": 0.0, "under_nose": 1.0, "chin": 2.3}[wear]
    drop = rng.uniform(*cut.drop) + 0.05 * slipped + 0.04 * profile
    ridge = _ridge(face, wear, (1.4 * turn * rng.uniform(*cut.bulge), 0) + 0.03 * ahead, drop, rng)
    width, sag, headband = rng.uniform(*cut.width), rng.uniform(*cut.sag), rng.random() < cut.headband
    first = rng.uniform(*cut.side_top) + slipped
    last = max(rng.uniform(*cut.side_bottom) + 0.4 * slipped, first + 0.7)

    edges, body, straps = [], [ridge[1:]], []
    if profile:  # the lips and the ball of the chin are now part of the outline, and no landmark is on the latter
        body += [face[[CHIN]] + 0.13 * ahead + (0, 0.01), face[[LOWER_LIP]][: wear != "chin"] + 0.06 * ahead]
    for outward, jaw in ((-1.0, face[JAW][:9]), (1.0, face[JAW][:7:-1])):
        facing = -outward * turn  # positive on the cheek turned to the camera
        # The near cheek shows between mask and ear; on the far one the mask wraps out of sight.
        reach = width - 0.36 * facing if facing > 0 else min(width - 0.6 * facing, max(width, 1.03))
        side = np.array([along(jaw, at) for at in np.linspace(first + rng.normal(0, 0.15), last, 3)])
        side[:, 0] = face[CHIN, 0] + reach * (side[:, 0] - face[CHIN, 0])
        side[:, 0] += outward * rng.uniform(0, 0.03)
        if facing < 0:  # in profile the far corner is hidden behind the ridge
            side += profile * (ridge[0] + 0.03 * ahead + (0, 0.04) - side) * (side[:, 1:] < ridge[0, 1] + 0.12)
        under = np.array([along(jaw, at) for at in np.linspace(last, 8, 4)[1:3]])
        under += np.outer([0.55, 0.9], (0.15 * outward * drop, drop))
        if style == "gaiter":
            under = np.array([side[-1] + (0, drop), (side[-1, 0] - 0.1 * outward, ridge[-1, 1] - 0.05)])
        elif facing > -0.3:
            straps += _straps(jaw, side[[0, -1]], outward, headband, rng)
        body += [side, under]
        shoulder = ridge[0] + 0.2 * (side[0] - ridge[0]) * (1, 0.3)
        cheek = ridge[0] + 0.5 * (side[0] - ridge[0]) + (0, sag if wear == "proper" else -0.02)
        edges.append(np.array([shoulder, cheek, side[0]]))

    top = round_corners(np.vstack([edges[0][::-1], ridge[:1], edges[1]]), 2)
    hull = cv2.convexHull(np.vstack([*body, top]).astype(np.float32))[:, 0]
    return Shape(_outline(hull, top, cut.rounding), round_corners(ridge, 1), straps, rng.uniform(*cut.strap))


def _outline(hull: Points, top: Points, rounding: int) -> Points:
    """Taut fabric follows the convex hull, except along the top, where it dips beside the nose."""
    start = int(np.linalg.norm(hull - top[-1], axis=1).argmin())
    hull = np.roll(hull, -start, axis=0)  # clockwise on screen, from the right corner
    lower = hull[: int(np.linalg.norm(hull - top[0], axis=1).argmin()) + 1]
    return np.vstack([top, round_corners(lower, rounding)])


def rasterize(shape: Shape, to_pixels: Points, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Anti-aliased uint8 coverage of the body and of the straps, on a (height, width) grid."""

    def fixed_point(points: Points) -> np.ndarray:
        return (transform(points, to_pixels) * 16).round().astype(np.int32)

    body, straps = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
    cv2.fillPoly(body, [fixed_point(shape.outline)], 255, cv2.LINE_AA, 4)
    thickness = max(1, round(shape.strap_width * float(np.linalg.norm(to_pixels[0, :2])) - 0.7))
    cv2.polylines(straps, [fixed_point(strap) for strap in shape.straps], False, 255, thickness, cv2.LINE_AA, 4)
    return body, straps
