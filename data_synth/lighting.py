"""Read a photo's light, softness and noise off the face, so that a drawn mask can match them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from data_synth.landmarks import Points, to_face_units, transform
from data_synth.toning import Toning

PATCH = 48
TYPICAL_SKIN = np.array([1.25, 0.95, 0.8])


@dataclass(frozen=True)
class Lighting:
    gain: np.ndarray  # (3,) exposure and colour cast
    black: float  # the darkest level that the photo reaches
    side: float  # -1 lit from the left to 1 from the right
    blur: float  # Gaussian sigma in the photo's pixels
    noise: float  # standard deviation in grey levels
    rim: np.ndarray  # (2,) the brightness of the face's left and right edges, relative to the cheeks
    skin: np.ndarray  # (3,) the colour of the cheeks
    toning: Toning | None  # of a grey or sepia photo

    def toward(self, other: Lighting, fraction: float) -> Lighting:
        """For following a clip's light slowly. Whether the clip is toned stays as it was first found."""
        numbers = {name: value for name, value in vars(self).items() if name != "toning"}
        return replace(self, **{name: x + fraction * (getattr(other, name) - x) for name, x in numbers.items()})


def measure_lighting(pixels: np.ndarray, landmarks: Points) -> Lighting:
    """The samples move with the landmarks, by fractions of a pixel too, so the light is steady on a moving face."""
    to_units = to_face_units(landmarks)
    left, right = np.sort(transform(landmarks[:17], to_units)[:, 0])[[0, -1]]
    scale = np.array([[PATCH / max(right - left, 0.2)], [PATCH / 1.25]])
    to_patch = (to_units + np.array([(0, 0, -left), (0, 0, 0.25)])) * scale
    small = cv2.warpAffine(pixels, to_patch, (PATCH, PATCH), borderMode=cv2.BORDER_REPLICATE)
    brightest = np.sort(cv2.max(cv2.max(small[..., 0], small[..., 1]), small[..., 2]), axis=None)
    cheeks = small[14:24, 6:42].mean(0)
    skin = cheeks.mean(0) + 1
    # Exposure comes from the highlights and the cast is damped, so dark skin does not pass for dim light.
    exposure = min(0.2 + brightest[-len(brightest) // 12 :].mean() / 280, 1.08)
    black = float(min(brightest[: len(brightest) // 100].mean() * 0.35, 30))
    cast = np.clip((skin / skin.mean() / TYPICAL_SKIN) ** 0.26, 0.88, 1.07)
    left, right = cheeks[:14].mean(), cheeks[-14:].mean()

    # Interpolation would hide the softness and noise, so these come from whole pixels round the eyes and nose.
    low = np.clip(landmarks[17:36].min(0), 0, np.array(pixels.shape[1::-1]) - 2).astype(int)
    high = np.clip(landmarks[17:36].max(0).astype(int), low + 2, low + 256)
    grey = cv2.cvtColor(pixels[low[1] : high[1], low[0] : high[0]], cv2.COLOR_RGB2GRAY).astype(np.float32)
    once = cv2.GaussianBlur(grey, (7, 7), 1)
    fine, coarse = cv2.absdiff(grey, once), cv2.absdiff(once, cv2.GaussianBlur(once, (11, 11), 2))
    crispness = cv2.mean(fine)[0] / (cv2.mean(coarse)[0] + 1e-3)
    return Lighting(
        gain=exposure * cast / (0.5 * cast.max() + 0.5 * cast.mean()) * (1 - black / 255),
        black=black,
        side=float(min(max(2.5 * (right - left) / (right + left + 1), -1), 1)),
        blur=min(max(0.4 / (crispness + 1e-3), 0.45), 1.8),
        noise=0.7 * float(np.median(fine[::2, ::2])),
        rim=np.clip(np.array([small[10:26, 1:6].mean(), small[10:26, -6:-1].mean()]) / skin.mean(), 0.35, 1.1),
        skin=skin,
        toning=Toning.measure(_head(pixels, landmarks, 1 / np.linalg.norm(to_units[0, :2]))),
    )


def _head(pixels: np.ndarray, landmarks: Points, unit: float) -> np.ndarray:
    """The face and a little around it; never empty."""
    centre = landmarks.mean(0)
    left, top = np.clip(centre - 1.2 * unit, 0, np.array(pixels.shape[1::-1]) - 1).astype(int)
    right, bottom = np.maximum(centre + 1.2 * unit, (left + 1, top + 1)).astype(int)
    return pixels[top:bottom, left:right]


def skin_logit(colours: np.ndarray, light: Lighting) -> np.ndarray:
    """That (..., 3) colours beside the face are its skin and not hair or background.

    A logistic regression on CelebAMask-HQ's parsing maps, round the ears: skin is as bright as the cheeks, and as red.
    """
    return np.log((colours + 8.0) / (light.skin + 8)) @ (7.8, -7.9, 3.3) + 1.1
