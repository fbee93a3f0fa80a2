"""A user's own mask: cut-out pictures with six points each, as MaskTheFace (Anwar and Raychowdhury 2020) keeps them."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from data_synth.canvas import Canvas
from data_synth.compositing import MaskedFace, composite
from data_synth.curves import Curve, along, border, ramp, smooth_line, to_complex
from data_synth.landmarks import Points, head_turn, to_face_units, transform
from data_synth.lighting import Lighting, measure_lighting
from data_synth.prints import Colour
from data_synth.shapes import RIDGE_KNOTS, SLIP, centre_line, head_outline, jaw_from_ear, true_yaw

SIDE_VIEW_TURN = 13  # the `head_turn` from which a side view is used
SIDE_LEVELS = (0.2, 0.62)  # of the upper and lower side points, from the top edge to the bottom
_DOWN, _OUT = np.linspace(-0.4, 1.4, 19), np.linspace(0, 1.6, 9)  # the mesh runs past the points, to take in straps
_BORDER = 4


@dataclass(frozen=True)
class CutOut:
    levels: list[np.ndarray]  # premultiplied uint8 RGBA, each half the size of the last
    points: Curve  # a to f: the left, middle and right of the top, and then of the bottom
    brightness: float  # of its fabric
    with_straps: bool  # MaskTheFace's side points lie on the straps; those that are found lie on the mask's own edge

    @classmethod
    def of(cls, picture: np.ndarray, points: Points | None = None) -> CutOut:
        """From (H, W, 4) uint8 RGBA. Without (6, 2) points, they are placed on its outline."""
        alpha = picture[..., 3].copy()
        left, top, width, height = cv2.boundingRect(alpha)
        cropped = cv2.cvtColor(picture[top : top + height, left : left + width], cv2.COLOR_RGBA2mRGBA)
        solid = (alpha[top : top + height, left : left + width] > alpha.max() // 2).view(np.uint8)
        six = _six_points(solid) if points is None else to_complex(points) - complex(left, top)
        levels = [cropped]
        while max(levels[-1].shape) > 32:
            levels.append(cv2.pyrDown(levels[-1]))
        brightness = float(np.median(cv2.cvtColor(cropped, cv2.COLOR_RGBA2GRAY)[solid > 0]))
        return cls(
            [np.pad(x, ((_BORDER,) * 2, (_BORDER,) * 2, (0, 0))) for x in levels], six, brightness, points is not None
        )


@dataclass(frozen=True)
class Template:
    name: str
    views: Mapping[str, CutOut]  # "front", and perhaps "left" and "right": the side of the picture that the nose is on


def _six_points(solid: np.ndarray) -> Curve:
    """On the body of the mask: whatever is much thinner than it is a strap."""
    depth = cv2.distanceTransform(np.pad(solid, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    radius = 0.15 * float(depth.max())
    body = cv2.distanceTransform((depth < radius).view(np.uint8), cv2.DIST_L2, 3) <= radius
    rows, columns = np.nonzero(body & (solid > 0))
    top, height = rows.min(), np.ptp(rows)

    def span(start: float, end: float) -> np.ndarray:
        near = columns[(rows >= top + start * height - 1) & (rows <= top + end * height + 1)]
        return near if len(near) else columns

    upper, lower = (1j * (top + level * height) for level in SIDE_LEVELS)
    high, low = span(0, 0.5), span(0.5, 0.7)
    nose, chin = span(0, 0.03).mean() + 1j * top, span(0.97, 1).mean() + 1j * (top + height)
    return np.array([high.min() + upper, nose, high.max() + upper, low.min() + lower, chin, low.max() + lower])


def _mesh(points: Curve, bend: Curve | float = 0) -> Curve:
    """Two halves that meet on the line from b to e, which is bent over the nose."""
    a, b, c, d, e, f = points
    middle, beside = b + _DOWN * (e - b), b + np.array(SIDE_LEVELS) * (e - b)
    left, right = (
        np.outer(np.interp(_DOWN, SIDE_LEVELS, side - beside), _OUT) + np.outer(bend, np.maximum(1 - _OUT, 0))
        for side in (np.array([a, d]), np.array([c, f]))
    )
    return middle[:, None] + np.hstack([left[:, :0:-1], right])


def _fit(face: Curve, wear: str, yaw: float, with_straps: bool, rng: np.random.Generator) -> Curve:
    """MaskTheFace's places: halfway down the nose, the chin, and the jaw beside the nose's tip and the lower lip."""
    drop = rng.uniform(0.02, 0.06) + 0.035 * SLIP[wear]
    ridge = smooth_line(centre_line(face, wear, yaw, rng.uniform(0, 0.6), 0.04, drop), RIDGE_KNOTS, 21, 0.05)
    levels, top, bottom = np.linspace(0, 1, len(ridge)), ridge[0], ridge[-1]
    bend = np.interp(_DOWN, levels, ridge - (top + levels * (bottom - top))).real
    sides = []
    for outward in (-1, 1):
        jaw, facing = jaw_from_ear(face, outward), -outward * yaw
        fraction = 1.03 - (0 if with_straps else 0.28 * ramp(facing, 0.1, 0.9))  # the near cheek shows
        for level, index in zip(SIDE_LEVELS, (1.9, 4.2), strict=True):
            start = top + level * (bottom - top)
            reach = along(jaw, index + SLIP[wear] * (1.2 - level)) - start
            # The far half must end outside the nose.
            width = max(outward * reach.real * fraction, (outward * bend).max() + 0.03)
            sides.append(start + complex(outward * width, reach.imag * (1 - ramp(-facing, 0.5, 1.2))))
    a, d, c, f = sides
    return _mesh(np.array([a, top, c, d, bottom, f]), bend)


def draw_template(
    pixels: np.ndarray,
    landmarks: Points,
    rng: np.random.Generator,
    template: Template,
    wear: str = "proper",
    color: Colour | None = None,
    light: Lighting | None = None,
) -> MaskedFace:
    """As `draw_mask`. A `color` dyes the picture, and keeps its folds."""
    light, to_units = light or measure_lighting(pixels, landmarks), to_face_units(landmarks)
    points, turn = transform(landmarks, to_units), head_turn(landmarks)
    face, yaw = to_complex(points), true_yaw(points)
    side = "front" if abs(turn) < SIDE_VIEW_TURN else "left" if turn < 0 else "right"
    cut_out = template.views.get(side, template.views["front"])
    mesh = _fit(face, wear, yaw, cut_out.with_straps and side != "front" and side in template.views, rng)
    canvas = Canvas.around(mesh.ravel(), to_units, pixels.shape)

    excess = abs(cut_out.points[4] - cut_out.points[1]) / canvas.unit
    level = min(max(int(np.log2(excess) + 0.3), 0), len(cut_out.levels) - 1)
    layer = canvas.texture(cut_out.levels[level], mesh, _mesh(cut_out.points) / 2**level + _BORDER * (1 + 1j))
    layer = cv2.multiply(layer, cv2.merge([canvas.fill([border(mesh)])] * 4), scale=1 / 255)

    mixing = np.eye(4)
    if color is not None:  # black cloth has too little light in it to scale, so part of the dye is flat
        flat = max(80 - cut_out.brightness, 0)
        mixing[:3] = np.outer(color, (0.299, 0.587, 0.114, flat / 255)) / (cut_out.brightness + flat)
    mixing[:3] *= light.gain[:, None]
    mixing[:3, 3] += light.black / 255
    layer = cv2.transform(layer, mixing)
    layer = cv2.min(layer, cv2.merge([layer[..., 3]] * 4))
    return MaskedFace(*composite(pixels, canvas, layer, head_outline(face, yaw), light, rng), template.name, wear)
