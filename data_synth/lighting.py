"""Read a photo's light, softness and noise off the face, so that a drawn mask can match them."""

from dataclasses import dataclass

import cv2
import numpy as np

from data_synth.landmarks import Points

PATCH = 48
TYPICAL_SKIN = np.array([1.25, 0.95, 0.8])


@dataclass(frozen=True)
class Lighting:
    gain: np.ndarray  # (3,) exposure and colour cast
    black: float  # the darkest level that the photo reaches
    side: float  # -1 lit from the left to 1 from the right
    blur: float  # Gaussian sigma in the photo's pixels
    noise: float  # standard deviation in grey levels


def measure_lighting(pixels: np.ndarray, landmarks: Points) -> Lighting:
    low = np.clip(landmarks.min(0), 0, np.array(pixels.shape[1::-1]) - 2).astype(int)
    high = np.maximum(landmarks.max(0).astype(int), low + 2)
    face = pixels[low[1] : high[1], low[0] : high[0]]
    small = cv2.resize(face, (PATCH, PATCH), interpolation=cv2.INTER_LINEAR).astype(np.float32)
    brightest = np.sort(small.max(2), axis=None)
    cheeks = small[14:28, 8:40]
    skin = cheeks.mean((0, 1)) + 1
    # Exposure comes from the highlights and the cast is damped, so dark skin does not pass for dim light.
    exposure = np.clip(0.3 + brightest[-len(brightest) // 50] / 320, 0.4, 1.03)
    cast = (skin / skin.mean() / TYPICAL_SKIN) ** 0.22
    left, right = cheeks[:, :12].mean(), cheeks[:, -12:].mean()

    grey = cv2.cvtColor(face[:256, :256], cv2.COLOR_RGB2GRAY).astype(np.float32)
    once = cv2.GaussianBlur(grey, (0, 0), 1)
    fine, coarse = np.abs(grey - once), np.abs(once - cv2.GaussianBlur(once, (0, 0), 2))
    crispness = float(fine.mean() / (coarse.mean() + 1e-3))
    return Lighting(
        gain=(exposure * cast / cast.mean()).astype(np.float32),
        black=float(min(brightest[len(brightest) // 200] * 0.4, 30)),
        side=float(np.clip(2.5 * (right - left) / (right + left + 1), -1, 1)),
        blur=float(np.clip(0.42 / (crispness + 1e-3), 0.45, 1.8)),
        noise=float(np.median(fine[::2, ::2])),
    )
