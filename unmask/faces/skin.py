"""Skin tone, measured from the pixels. Lighting moves it too, so it describes a photo and not a person."""

import cv2
import numpy as np

from data_synth.landmarks import Points
from unmask.conventions import Pixels

# Pairs of landmarks whose midpoints lie on bare skin: both cheeks, and the bridge of the nose.
SPOTS = ((2, 30), (14, 30), (41, 48), (46, 54), (40, 31), (47, 35), (28, 29))


def skin_tone(pixels: Pixels, landmarks: Points) -> float:
    """The individual typology angle (Chardon et al. 1991), in degrees: over 41 is light, under 10 brown or dark."""
    spots = landmarks[np.array(SPOTS)].mean(1)[:, None] + np.mgrid[-2:3:2, -2:3:2].reshape(2, -1).T
    x, y = spots.reshape(-1, 2).round().astype(int).clip(0, np.array(pixels.shape[1::-1]) - 1).T
    colour = np.median(pixels[y, x], 0).astype(np.float32) / 255
    lightness, _, yellow = cv2.cvtColor(colour[None, None], cv2.COLOR_RGB2Lab)[0, 0]
    return float(np.degrees(np.arctan2(lightness - 50, max(yellow, 1))))
