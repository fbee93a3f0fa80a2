"""A mask's relief: pleats, creases, seams and fittings, as tilts of the surface and as shade in its hollows."""

from dataclasses import dataclass

import cv2
import numpy as np

from data_synth.sheet import Sheet

NOSE = 0.24  # the v of its tip


@dataclass
class Relief:
    """Each (H, W) float32."""

    right: np.ndarray  # radians by which the surface is turned to the right
    down: np.ndarray
    shade: np.ndarray  # 1 in the open, less in a hollow

    @classmethod
    def flat(cls, sheet: Sheet) -> Relief:
        return cls(np.zeros_like(sheet.x), np.zeros_like(sheet.x), np.ones_like(sheet.x))

    def emboss(self, height: np.ndarray) -> None:
        """Add a height field, in the sheet's units."""
        self.right -= cv2.Sobel(height, -1, 1, 0, scale=len(height) / 8, borderType=cv2.BORDER_REPLICATE)
        self.down -= cv2.Sobel(height, -1, 0, 1, scale=len(height) / 8, borderType=cv2.BORDER_REPLICATE)


def add_pleats(relief: Relief, sheet: Sheet, softness: float, rng: np.random.Generator) -> np.ndarray:
    """Pleats are welded shut at the sides and pulled open in the middle. Gives where the fabric is only one layer."""
    count, depth, is_box = int(rng.choice([3, 3, 3, 4])), rng.uniform(0.12, 0.26), rng.random() < 0.3
    free, single = np.clip(5 * (0.93 - np.abs(sheet.u)), 0, 1), np.zeros_like(sheet.x)
    v = sheet.v + 0.008 * free * sheet.noise(rng, 5, 8)
    for number, level in enumerate(np.linspace(rng.uniform(0.3, 0.42), rng.uniform(0.7, 0.8), count).tolist()):
        sign = -1 if is_box and number == 0 else 1  # a box pleat's upper fold opens upward
        middle, span, opened = rng.normal(0, 0.15), rng.uniform(0.55, 1), rng.uniform(0.02, 0.4 / count)
        lens = np.maximum(1 - np.abs((sheet.u - middle) / span) ** rng.uniform(1.2, 2.5), 0)
        edge = level + rng.normal(0, 0.02) + free * 0.011 * sheet.wobble(rng, 6) - (0.03 + 0.6 * sign * opened) * lens
        opening = 0.012 + opened * lens * np.maximum(1 + 0.3 * sheet.wobble(rng, 7), 0.2)
        below = sign * (v - edge)
        past, fading = sheet.step(below, softness), np.exp(-36 * np.abs(below))
        # The inner fold is crisp in places, and elsewhere has been pulled smooth.
        blur = softness + opening * np.clip(0.8 + 0.8 * sheet.wobble(rng, 5), 0.1, 1.6)
        inside = past * np.clip((opening - below) / (blur + 1 / len(v)) + 0.5, 0, 1)
        lip = (1 - past) * np.maximum(1 + 9 * below, 0)
        relief.down += inside * (sign * (0.35 + 0.2 * sheet.wobble(rng, 6))) - lip * (
            sign * (0.2 + 0.15 * sheet.wobble(rng, 5))
        )
        hollow = depth * np.maximum(0.7 + 0.55 * sheet.wobble(rng, 7), 0.1) * (1 if sign > 0 else 0.5)
        relief.shade *= 1 + fading * (0.04 - past * hollow)
        single += inside * lens
    return single


def add_creases(
    relief: Relief, sheet: Sheet, count: int, strength: float, softness: float, rng: np.random.Generator
) -> None:
    """Each crease is two long facets that meet. They run as the fabric is pulled: from nose and chin to the loops."""
    side, kind = rng.choice([-1, 1], count), rng.integers(3, size=count)
    a, b, c, d = rng.random((4, count))
    gathered = (
        side * (1.02 + 1j * side * (0.1 + 0.8 * a)),
        side * (0.3 + 0.45 * b) + 1j * (0.1 + 0.8 * a + 0.2 * c - 0.1),
    )
    from_nose = (
        side * (0.02 + 0.15 * a) + 1j * (NOSE - 0.1 + 0.25 * b),
        side * (0.45 + 0.5 * c) + 1j * (0.25 + 0.55 * d),
    )
    anywhere = 1.6 * a - 0.8 + 1j * b
    stray = anywhere, anywhere + (0.2 + 0.3 * c) * np.exp(1j * side * d * 0.6)
    start, end = (np.choose(kind, ends) for ends in zip(gathered, from_nose, stray, strict=True))
    across = 1j * (end - start) / np.abs(end - start)
    bend = start + (end - start) * rng.uniform(0.25, 0.75, count) + across * rng.normal(0, 0.012, count)
    widths = 0.012 + 0.15 * np.abs(end - start) * rng.random((2, count)) ** 2
    tilts = rng.choice([-1, 1], count) * rng.uniform(0.4, 1, count) * across * (0.012 / widths) ** 0.3 * [[1], [-1]]
    corners = np.stack(np.broadcast_arrays(start, bend, end, bend + across * widths * [[1], [-1]]), -1)

    rows, columns = sheet.size
    texels = np.stack([(corners.real + 1) * (columns - 1) / 2, corners.imag * (rows - 1)], -1)
    facets = np.full((rows, columns, 3), 128, np.uint8)
    for polygon, tilt in zip(
        (16 * texels).astype(np.int32).swapaxes(0, 1).reshape(-1, 4, 2), tilts.T.ravel().tolist(), strict=True
    ):
        cv2.fillConvexPoly(facets, polygon, (128 + 120 * tilt.real, 128 + 120 * tilt.imag), cv2.LINE_8, 4)
    sharpness = np.clip(0.4 + 0.5 * sheet.noise(rng, 5, 6), 0, 1)
    for field, plane in zip((relief.right, relief.down), cv2.split(facets), strict=False):
        crisp = cv2.GaussianBlur((plane.astype(np.float32) - 128) * (strength / 120), (0, 0), 0.6 + softness * rows)
        soft = cv2.blur(crisp, (rows // 32 * 2 + 1,) * 2)
        field += soft + sharpness * (crisp - soft)


def add_drape(relief: Relief, sheet: Sheet, depth: float, rng: np.random.Generator) -> None:
    """Round folds with sharp valleys, which hang from the sides and deepen below the chin."""
    waves = sheet.noise(rng, 11, 3) + 0.35 * sheet.noise(rng, 14, 6)
    rolls = 1 - np.exp(-1.5 * np.sqrt(waves**2 + 0.02))
    weight = depth * (0.1 + 1.2 * sheet.v**2 + 0.5 * sheet.u**2)
    relief.emboss(0.035 * weight * rolls)
    relief.shade *= 1 - 0.5 * np.minimum(weight, 1) * (1 - rolls)


def add_stitches(relief: Relief, sheet: Sheet, rows: list[float], columns: list[float], depth: float) -> None:
    """Dotted welds or stitching along these v and |u|."""
    resolved = min(len(sheet.v) / 160, 1)  # on a coarse sheet, dots would alias
    dots_u, dots_v = (0.5 + 0.5 * resolved * np.sin(x) for x in (170 * sheet.u, 130 * sheet.v))
    across = sum((sheet.line(sheet.v - v, 0.007) for v in rows), 0 * sheet.v)
    upright = sum((sheet.line(np.abs(sheet.u) - u, 0.011) for u in columns), 0 * sheet.u)
    relief.shade *= 1 - depth * np.maximum(across * dots_u, upright * dots_v)


def add_centre_seam(relief: Relief, sheet: Sheet, angle: float, rng: np.random.Generator) -> None:
    """Two panels that meet at an angle, with the seam standing between them."""
    u = sheet.u + 0.004 * sheet.noise(rng, 5, 1)
    relief.right += angle * (2 * sheet.step(u) - 1) * np.maximum(1 - 1.3 * np.abs(sheet.u), 0)
    relief.shade *= 1 + 0.07 * sheet.line(u, 0.012) - rng.uniform(0.1, 0.2) * sheet.line(np.abs(u) - 0.022, 0.01)
