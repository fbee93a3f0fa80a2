"""A mask's layer goes into the photo, with the photo's softness, noise and tones, and casts its shadow."""

from dataclasses import dataclass

import cv2
import numpy as np

from data_synth.canvas import Canvas
from data_synth.curves import Curve
from data_synth.lighting import Lighting
from data_synth.sheet import noise_tile


@dataclass(frozen=True)
class MaskedFace:
    pixels: np.ndarray  # (H, W, 3) uint8
    hole: np.ndarray  # (H, W) bool; outside it the pixels are the input's
    solid: np.ndarray  # (H, W) bool; the hole without its soft edge and shadow
    style: str
    wear: str


def composite(
    pixels: np.ndarray, canvas: Canvas, layer: np.ndarray, head: Curve, light: Lighting, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`MaskedFace`'s three pictures, for a premultiplied uint8 RGBA layer on the canvas."""
    layer = cv2.GaussianBlur(layer, (0, 0), max(light.blur * canvas.zoom, 0.4))
    coverage = cv2.extractChannel(layer, 3)
    shadow = _shadow(coverage, canvas, head, light, rng.uniform(0.35, 0.6))
    # The grain is pinned to the face, so that it does not crawl over a moving mask.
    grain = _shifted(noise_tile(), canvas.origin + complex(*rng.uniform(0, 256, 2)), canvas.size, cv2.BORDER_WRAP)
    grain = cv2.multiply(grain, coverage, scale=light.noise / 255, dtype=cv2.CV_32F)
    layer, coverage, shadow, grain = map(canvas.enlarged, (layer, coverage, shadow, grain))

    # Shadow on skin is reddish, as light comes through the skin.
    through = cv2.merge(
        [cv2.multiply(~coverage, ~cv2.convertScaleAbs(shadow, alpha=k), scale=1 / 255) for k in (0.9, 1, 1.03)]
    )
    patch = cv2.add(
        cv2.multiply(pixels[canvas.region], through, scale=1 / 255), cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB)
    )
    patch = cv2.add(patch, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    patch = light.toning(patch) if light.toning else patch

    masked, hole, solid = pixels.copy(), np.zeros(pixels.shape[:2], bool), np.zeros(pixels.shape[:2], bool)
    changed = (coverage > 7) | (shadow > 2)
    hole[canvas.region], solid[canvas.region] = changed, coverage > 76
    masked[canvas.region] = cv2.copyTo(patch, changed.view(np.uint8), pixels[canvas.region].copy())
    return masked, hole, solid


def _shadow(coverage: np.ndarray, canvas: Canvas, head: Curve, light: Lighting, strength: float) -> np.ndarray:
    """uint8: a dark line where the fabric meets the skin, and a soft shadow on the side away from the lamp."""
    offset, width = canvas.axis * complex(-0.012 * light.side, 0.03), 2 * round(0.02 * canvas.unit) + 1
    contact = cv2.GaussianBlur(coverage, (0, 0), 0.007 * canvas.unit + 0.1)
    cast = cv2.blur(
        cv2.blur(_shifted(contact, offset, canvas.size, cv2.BORDER_CONSTANT), (width, width)), (width, width)
    )
    shadow = cv2.addWeighted(cast, 0.8 * strength, contact, 0.6 * strength, -22 * strength)
    return cv2.multiply(shadow, cv2.blur(canvas.fill([head], 1), (5, 5)), scale=1 / 255)


def _shifted(plane: np.ndarray, offset: complex, size: tuple[int, int], border: int) -> np.ndarray:
    return cv2.warpAffine(plane, np.array([(1, 0, offset.real), (0, 1, offset.imag)]), size[::-1], borderMode=border)
