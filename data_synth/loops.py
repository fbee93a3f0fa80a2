"""Ear loops: from a mask's corners, over the top of the ear and under its lobe, to where the ear hides them.

Landmarks do not mark the ear. Its offsets from the jaw are medians over the parsing maps of CelebAMask-HQ.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from data_synth.canvas import Canvas
from data_synth.curves import Curve, ramp, ribbon, smooth_line, to_points
from data_synth.lighting import Lighting, skin_logit

WIDTHS = {"surgical": (0.011, 0.02), "cup": (0.026, 0.04), "fold": (0.016, 0.03), "cloth": (0.014, 0.032)}
SAMPLES = 16
_EAR = np.array([-0.1j, -0.05j, 0, 0.05j, 0.1j]) + np.array([[-0.015], [0.015]])  # where to look for it
_ALONG = np.linspace(0, 1, SAMPLES)
_TAPER = np.sqrt(np.interp(_ALONG, (0.78, 1), (1, 0)))  # seen edge-on as it turns behind the ear


@dataclass(frozen=True)
class Strap:
    width: float
    flare: float  # the extra width at the root of a loop that is cut in one piece with the mask
    slack: float

    @classmethod
    def draw(cls, style: str, rng: np.random.Generator) -> Strap:
        return cls(
            rng.uniform(*WIDTHS.get(style, (0, 0))),
            0.1 * (rng.random() < 0.3 and style == "cloth"),
            rng.uniform(0, 0.012),
        )


@dataclass(frozen=True)
class Loop:
    bands: list[Curve]  # the outlines of what shows above and below the ear
    ear: complex  # its middle
    flared: bool


def ear_loop(half: Curve, jaw: Curve, outward: int, facing: float, strap: Strap) -> Loop:
    """For one half of the mesh, whose columns run outward, and `jaw` from that side's ear to the chin."""
    near = max(math.sin(facing), 0)
    shown = ramp(facing, -0.26, -0.1)  # the far loop goes behind the cheek

    def out(x: float, y: float) -> complex:
        return complex(outward * x, y)

    root, lobe = jaw[0] + out(0.012 + 0.015 * near, -0.01 - 0.05 * near**2), jaw[2] + out(0.05 * near, 0.07)
    over = [root, root + out(0.01 + 0.025 * near, -0.025), root + out(0.02 + 0.055 * near, -0.018)]
    under = [lobe, lobe + out(0.005 + 0.05 * near, -0.02), lobe + out(0.005 + 0.08 * near, -0.055)]
    widths = shown * (strap.width * _TAPER + strap.flare * np.exp(-6 * _ALONG))
    bands, row = [], 3 if strap.flare else 1
    for edge, hook in ((half[row], over), (half[-1 - row], under)):
        inner, corner = edge[-2:]
        start = corner + 0.6 * (inner - corner)
        # The cheek is round, so a taut cord bows outward over it.
        middle = (corner + hook[0]) / 2 + out(0.06 * abs(corner - hook[0]) ** 2 * (1 - near) + 0.003, strap.slack)
        line = smooth_line([start, corner, middle, *hook], (0, 0.1, 0.4, 0.72, 0.86, 1), SAMPLES, 0.06)
        bands.append(ribbon(line, widths))
    return Loop(bands if shown else [], jaw[1] + out(0.035 + 0.07 * near, 0), strap.flare > 0)


def paint_loops(
    layer: np.ndarray, canvas: Canvas, loops: list[Loop], colour: np.ndarray, photo: np.ndarray, light: Lighting
) -> None:
    """Behind the mask, on its premultiplied RGBA layer. Where hair covers the ear, a loop goes in under the hair."""
    coverage = canvas.fill([band for loop in loops for band in loop.bands])
    at, flat = np.flatnonzero(coverage), layer.reshape(-1, 4)
    photo = cv2.GaussianBlur(photo, (5, 5), 0.3 + 0.008 * canvas.unit)
    beneath = photo.reshape(-1, 3)[at]

    left, right = ears = np.array([loop.ear for loop in loops])
    spots = to_points(canvas.place(ears[:, None] + _EAR.ravel())).astype(np.float32)
    colours = cv2.remap(photo, spots[..., 0], spots[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    left_shows, right_shows = np.clip(np.sort(skin_logit(colours, light))[:, 3:7].mean(1) + 1.2, 0, 1)
    rows, columns = np.divmod(at, canvas.size[1])
    x = ((columns + 1j * rows - canvas.origin) / canvas.axis).real
    from_ear = np.minimum(x - left.real, right.real - x)
    ear_shows = np.where(x < (left + right).real / 2, left_shows, right_shows)
    on_cheek = np.clip(0.6 * skin_logit(beneath, light) + 1.4, 0, 1) * np.clip(20 * from_ear + 0.1, 0, 1)
    opacity = coverage.ravel()[at] / 255 * np.maximum(ear_shows, on_cheek) * (1 - flat[at, 3] / 255)

    # A loop has the light of the skin that it lies on.
    lit = 0.3 + 0.66 * np.clip(beneath.mean(1) / light.skin.mean(), 0.3, 1.05) ** 0.7
    lit *= np.clip(0.82 + from_ear, 0.75, 1)  # it turns from the light toward the ear
    lit *= 0.7 + cv2.GaussianBlur(coverage, (0, 0), 0.004 * canvas.unit + 0.1).ravel()[at] * (0.4 / 255)  # and is round
    paint = np.column_stack([lit[:, None] * (colour * light.gain) + light.black, np.full(len(at), 255)])
    flat[at] = np.clip(flat[at] + opacity[:, None] * paint + 0.5, 0, 255)
