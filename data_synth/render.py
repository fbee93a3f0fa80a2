"""Put shape, fabric and light together: a face and its landmarks in, a masked face out."""

from dataclasses import dataclass

import cv2
import numpy as np

from data_synth.fabric import TEXTURE_SIZE, Fabric, smooth_noise, weave
from data_synth.landmarks import Points, to_face_units, transform
from data_synth.lighting import Lighting, measure_lighting
from data_synth.shapes import STYLES, WEARS, Shape, fit_shape, rasterize
from data_synth.toning import Toning

STYLE_PROBABILITIES = (0.36, 0.12, 0.17, 0.28, 0.07)
WEAR_PROBABILITIES = (0.86, 0.09, 0.05)
MAX_CANVAS_UNIT = 320  # pixels from eyes to chin; larger faces get the canvas enlarged


@dataclass(frozen=True)
class MaskedFace:
    pixels: np.ndarray  # (H, W, 3) uint8
    hole: np.ndarray  # (H, W) bool; outside it the pixels are the input's
    solid: np.ndarray  # (H, W) bool; the hole without its soft edge and shadow
    style: str
    wear: str


def choose_mask(rng: np.random.Generator, style: str | None = None, wear: str | None = None) -> tuple[str, str]:
    return style or STYLES[rng.choice(5, p=STYLE_PROBABILITIES)], wear or WEARS[rng.choice(3, p=WEAR_PROBABILITIES)]


def draw_outline(size: tuple[int, int], landmarks: Points, rng: np.random.Generator) -> np.ndarray:
    """Only the (height, width) bool shape of a random mask, for models that never see the fabric."""
    to_units = to_face_units(landmarks)
    shape = fit_shape(transform(landmarks, to_units), *choose_mask(rng), rng)
    body, straps = rasterize(shape, cv2.invertAffineTransform(to_units), size)
    return (body | straps) > 64


def _surface_coordinates(body: np.ndarray, ridge: Points) -> tuple[np.ndarray, np.ndarray]:
    """Texture column and row of each canvas pixel, so that pleats and prints bend with the outline."""
    inside = body > 0
    height, width = body.shape
    y, x = np.arange(height, dtype=np.float32)[:, None], np.arange(width, dtype=np.float32)[None]

    def smoothed(edge: np.ndarray, used: np.ndarray) -> np.ndarray:
        everywhere = np.arange(len(edge))
        filled = np.interp(everywhere, everywhere[used], edge[used]).astype(np.float32)
        return cv2.GaussianBlur(filled[None], (0, 0), len(edge) / 50, borderType=cv2.BORDER_REPLICATE)

    columns = np.asarray(inside.any(0))
    top, bottom = smoothed(inside.argmax(0), columns), smoothed(height - inside[::-1].argmax(0), columns)
    left, right = np.flatnonzero(columns)[[0, -1]]
    middle = np.interp(y, np.maximum.accumulate(ridge[:, 1]), ridge[:, 0])
    u = np.clip((x - middle) / np.maximum(np.where(x < middle, middle - left, right - middle), 1), -1, 1)
    u = 0.6 * u + 0.4 * u**3  # the sides curve away from the camera
    v = (y - top) / np.maximum(bottom - top, 1)
    return ((u + 1) / 2 * (TEXTURE_SIZE - 1)).astype(np.float32), (v * (TEXTURE_SIZE - 1)).astype(np.float32)


def _shade(
    body: np.ndarray, ridge: Points, fabric: Fabric, light: Lighting, unit: float, rng: np.random.Generator
) -> np.ndarray:
    """The lit fabric, (H, W, 3) float32."""
    u, v = _surface_coordinates(body, ridge)
    albedo = cv2.remap(fabric.albedo, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    relief = cv2.remap(fabric.relief, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    across, down = u * (2 / TEXTURE_SIZE) - 1, (v / TEXTURE_SIZE).clip(0, 1)
    nose = np.exp(-((across / 0.25) ** 2) - ((down - 0.27) / 0.25) ** 2)
    relief += rng.uniform(0.02, 0.07) * nose
    slope_x = cv2.Sobel(relief, -1, 1, 0, scale=unit / 8) - 1.5 * across
    slope_y = cv2.Sobel(relief, -1, 0, 1, scale=unit / 8) - 1.9 * (down - 0.36)
    lamp = np.array([0.9 * light.side + rng.normal(0, 0.12), -rng.uniform(0.2, 0.9), 1])
    lamp_x, lamp_y, lamp_z = (lamp / np.linalg.norm(lamp)).tolist()
    diffuse = ((lamp_z - lamp_x * slope_x - lamp_y * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)).clip(0)
    directness = rng.uniform(0.3, 0.55) + 0.2 * abs(light.side)
    # The sheen keeps creases visible on black cloth.
    sheen = rng.uniform(5, 26) * diffuse**4
    return albedo * (1.04 - directness + directness * diffuse)[..., None] + sheen[..., None]


def _paint(
    shape: Shape, style: str, light: Lighting, unit: float, rng: np.random.Generator
) -> tuple[np.ndarray, Points]:
    """An upright premultiplied RGB, coverage canvas, and the matrix from face units onto it."""
    extent = np.vstack([shape.outline, *shape.straps])
    low, high = extent.min(0) - 0.12, extent.max(0) + 0.12
    to_canvas = np.column_stack([np.eye(2), -low]) * unit
    width, height = np.ceil((high - low) * unit).astype(int).tolist()
    body, straps = rasterize(shape, to_canvas, (height, width))
    fabric = weave(style, rng)
    colour = _shade(body, transform(shape.ridge, to_canvas), fabric, light, unit, rng)
    front = body.astype(np.float32) / 255
    behind = straps.astype(np.float32) / 255 * (1 - front) * rng.uniform(0.75, 1)
    strap_light = behind * (0.8 + 0.08 * smooth_noise(rng, (6, 6), body.shape))
    colour = colour * front[..., None] + fabric.strap_colour * strap_light[..., None]
    coverage = front + behind
    colour = colour * (light.gain * (1 - light.black / 255)) + light.black * coverage[..., None]
    return np.dstack([colour, coverage]).astype(np.float32), to_canvas


def _head(pixels: np.ndarray, landmarks: Points, unit: float) -> np.ndarray:
    """The face and a little around it; never empty."""
    left, top = np.clip(landmarks.mean(0) - 1.2 * unit, 0, np.array(pixels.shape[1::-1]) - 1).astype(int)
    right, bottom = np.maximum(landmarks.mean(0) + 1.2 * unit, (left + 1, top + 1)).astype(int)
    return pixels[top:bottom, left:right]


def draw_mask(
    pixels: np.ndarray, landmarks: Points, rng: np.random.Generator, style: str | None = None, wear: str | None = None
) -> MaskedFace:
    """Draw a mask on the face with these (68, 2) landmarks in (H, W, 3) uint8 RGB pixels."""
    style, wear = choose_mask(rng, style, wear)
    to_units = to_face_units(landmarks)
    photo_unit = 1 / float(np.linalg.norm(to_units[0, :2]))
    unit = float(np.clip(photo_unit, 32, MAX_CANVAS_UNIT))
    light = measure_lighting(pixels, landmarks)
    shape = fit_shape(transform(landmarks, to_units), style, wear, rng)
    canvas, to_canvas = _paint(shape, style, light, unit, rng)
    canvas = cv2.GaussianBlur(canvas, (0, 0), max(light.blur * unit / photo_unit, 0.4))
    shadow = cv2.GaussianBlur(np.roll(canvas[..., 3], round(0.012 * unit), 0), (0, 0), 0.014 * unit)
    shadow = (shadow - 0.12).clip(0) * rng.uniform(0.15, 0.5)

    from_canvas = cv2.invertAffineTransform(to_canvas @ np.vstack([to_units, (0, 0, 1)]))
    height, width = canvas.shape[:2]
    corners = transform(np.array([(0, 0), (width, 0), (0, height), (width, height)], float), from_canvas)
    left, top = np.clip(corners.min(0), 0, np.array(pixels.shape[1::-1]) - 1).astype(int).tolist()
    right, bottom = np.clip(corners.max(0), (left + 1, top + 1), pixels.shape[1::-1]).astype(int).tolist()
    from_canvas[:, 2] -= (left, top)
    layer, shadow = (cv2.warpAffine(part, from_canvas, (right - left, bottom - top)) for part in (canvas, shadow))

    region, coverage = np.s_[top:bottom, left:right], layer[..., 3]
    grain = rng.standard_normal(coverage.shape, np.float32) * light.noise * coverage
    blended = pixels[region] * ((1 - coverage) * (1 - shadow))[..., None] + layer[..., :3] + grain[..., None]
    masked, hole, solid = pixels.copy(), np.zeros(pixels.shape[:2], bool), np.zeros(pixels.shape[:2], bool)
    hole[region], solid[region] = (coverage > 0.03) | (shadow > 0.01), coverage > 0.3
    patch, toning = (blended + 0.5).clip(0, 255).astype(np.uint8), Toning.measure(_head(pixels, landmarks, photo_unit))
    np.copyto(masked[region], toning(patch) if toning else patch, where=hole[region][..., None])
    return MaskedFace(masked, hole, solid, style, wear)
