"""Light on a mask's fabric: a lamp, the sky, and what bounces between its folds."""

import math

import cv2
import numpy as np

from data_synth.fabric import Fabric
from data_synth.folds import NOSE
from data_synth.lighting import Lighting
from data_synth.shapes import WRAP


def shade(fabric: Fabric, yaw: float, over_nose: bool, light: Lighting, rng: np.random.Generator) -> np.ndarray:
    """The lit sheet, (H, W, 3) uint8."""
    u, v, relief = fabric.sheet.u, fabric.sheet.v, fabric.relief
    # The nose holds the fabric up as a tent, which widens and fades toward the chin.
    spread = 0.17 + 0.55 * v
    tent = (
        np.tanh(u * (3.2 / spread))
        * np.exp(-((u / spread) ** 2))
        * (np.clip(1.15 - 1.3 * v, 0, 1) * fabric.nose * 1.9 * over_nose)
    )
    slope = np.interp(v, (0, NOSE - 0.05, NOSE + 0.07, 0.7, 1), (-0.4, -0.5, 0.05, 0.3, 1)).astype(np.float32)
    right = (0.85 * WRAP * u + 0.7 * yaw) + tent + relief.right
    down = slope * (1 - 0.6 * u**2) + relief.down
    level, y = np.cos(down), np.sin(down)
    x, z = np.sin(right) * level, np.cos(right) * level

    azimuth, elevation = 0.9 * light.side + 0.3 * yaw + rng.normal(0, 0.1), rng.uniform(0.3, 0.8)
    lamp = (math.sin(azimuth) * math.cos(elevation), -math.sin(elevation), math.cos(azimuth) * math.cos(elevation))
    facing = np.maximum(lamp[0] * x + lamp[1] * y + lamp[2] * z + 0.1, 0) * (1 / 1.1)
    directness = rng.uniform(0.55, 0.75) + 0.18 * abs(light.side)
    radiance = directness * facing + (1 - directness) * (0.78 - 0.1 * y + 0.2 * z)
    # What darkens the edges of the face, such as hair or the fall-off of a flash, darkens the mask's.
    radiance *= 1.2 * np.interp(u, (-1, -0.3, 0.3, 1), (light.rim[0], 1, 1, light.rim[1])).astype(np.float32)
    # The edges curl under.
    radiance *= (1 - 0.3 * np.exp(-90 * v) - 0.35 * np.exp(35 * (v - 1))) * (1 - 0.3 * np.exp(40 * (np.abs(u) - 1)))
    brightness = np.sqrt(radiance) * relief.shade  # the root is near enough to a photo's gamma

    # Light that has bounced in a fold is dyed twice, and some comes off the skin, so shade is richer and warmer.
    depth = 1 + 1.2 * (1 - fabric.colour / (fabric.colour.max() + 1)).clip(0, 0.35) + np.array([-0.16, -0.08, -0.04])
    gain = light.gain
    tint = cv2.merge([brightness * float(g * k) + float(g * (1 - k)) for g, k in zip(gain, depth, strict=True)])
    # Fibres scatter some light undyed, which is all that shows the folds of black cloth.
    sheen = (rng.uniform(16, 40) * float(gain[1]) * (1 - fabric.colour.max() / 255)) * (
        facing * brightness
    ) ** 2 + light.black
    return cv2.add(
        cv2.multiply(fabric.dyed, tint, dtype=cv2.CV_32F), cv2.merge([sheen.astype(np.float32)] * 3), dtype=cv2.CV_8U
    )
