"""Put shape, fabric and light together: a face and its landmarks in, a masked face out."""

import cv2
import numpy as np

from data_synth.canvas import Canvas
from data_synth.compositing import MaskedFace, composite
from data_synth.curves import steps
from data_synth.fabric import weave
from data_synth.landmarks import Points, to_face_units, transform
from data_synth.lighting import Lighting, measure_lighting
from data_synth.loops import paint_loops
from data_synth.prints import Colour
from data_synth.shading import shade
from data_synth.shapes import STYLES, WEARS, Shape, fit_shape

STYLE_PROBABILITIES = (0.36, 0.12, 0.17, 0.28, 0.07)
WEAR_PROBABILITIES = (0.86, 0.09, 0.05)
SHEET_ROWS = (48, 64, 80, 96, 128, 160, 208, 256)


def choose_mask(rng: np.random.Generator, style: str | None = None, wear: str | None = None) -> tuple[str, str]:
    return style or STYLES[rng.choice(5, p=STYLE_PROBABILITIES)], wear or WEARS[rng.choice(3, p=WEAR_PROBABILITIES)]


def _fit(
    size: tuple[int, ...], landmarks: Points, style: str, wear: str, rng: np.random.Generator
) -> tuple[Shape, Canvas]:
    to_units = to_face_units(landmarks)
    shape = fit_shape(transform(landmarks, to_units), style, wear, rng)
    return shape, Canvas.around(np.concatenate([shape.outline, *shape.bands]), to_units, size)


def draw_outline(size: tuple[int, int], landmarks: Points, rng: np.random.Generator) -> np.ndarray:
    """Only the (height, width) bool shape of a random mask, for models that never see the fabric."""
    shape, canvas = _fit(size, landmarks, *choose_mask(rng), rng)
    outline = np.zeros(size, bool)
    outline[canvas.region] = canvas.enlarged(canvas.fill([shape.outline, *shape.bands])) > 32
    return outline


def draw_mask(
    pixels: np.ndarray,
    landmarks: Points,
    rng: np.random.Generator,
    style: str | None = None,
    wear: str | None = None,
    color: Colour | None = None,
    light: Lighting | None = None,
) -> MaskedFace:
    """Draw a mask on the face with these (68, 2) landmarks in (H, W, 3) uint8 RGB pixels.

    `color` is the fabric's RGB in white light. The same `rng` gives the same mask on any face, in any pose.
    """
    style, wear = choose_mask(rng, style, wear)
    light = light or measure_lighting(pixels, landmarks)
    shape, canvas = _fit(pixels.shape, landmarks, style, wear, rng)
    rows = next((rows for rows in SHEET_ROWS if rows >= 0.85 * canvas.unit), SHEET_ROWS[-1])
    fabric = weave(style, rng, color, rows)
    lit = shade(fabric, shape.yaw, wear == "proper", light, rng)

    texels = (shape.u + 1) / 2 * (lit.shape[1] - 1) + 1j * (rows - 1) * steps(len(shape.mesh))[:, None]
    layer = cv2.cvtColor(canvas.texture(lit, shape.mesh, texels), cv2.COLOR_RGB2RGBA)
    layer = cv2.multiply(layer, cv2.merge([canvas.fill([shape.outline])] * 4), scale=1 / 255)
    if shape.loops:
        colour = fabric.colour if shape.loops[0].flared else np.array(fabric.strap_colour)
        paint_loops(layer, canvas, shape.loops, colour, canvas.view(pixels), light)
    return MaskedFace(*composite(pixels, canvas, layer, shape.head, light, rng), style, wear)
