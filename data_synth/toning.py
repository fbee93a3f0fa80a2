"""Grey, sepia and other toned photos, in which a pixel's colour follows from its brightness alone."""

from dataclasses import dataclass

import cv2
import numpy as np

SAMPLES, CELLS = 64, 8  # along each side
LEVELS_PER_BAND = 8
# In grey levels, from the training sets: toned photos reach 2.2, and the drabbest colour ones start at 2.8.
MOST_STRAY = 2.4


@dataclass(frozen=True)
class Toning:
    colours: np.ndarray  # (256, 3) uint8: the photo's colour at each brightness

    @classmethod
    def measure(cls, pixels: np.ndarray, hidden: np.ndarray | None = None) -> Toning | None:
        """Of (H, W, 3) uint8 RGB pixels, but for the (H, W) `hidden` ones. None for a colour photo."""
        pixels = _sampled(pixels)
        seen = np.ones((SAMPLES, SAMPLES), bool) if hidden is None else _sampled(hidden.view(np.uint8)) == 0
        if not seen.any():
            return None
        brightness, levels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.arange(256)
        tints = pixels - brightness[..., None].astype(np.float32)
        bands = brightness[seen] // LEVELS_PER_BAND
        counts = np.bincount(bands)
        knots, *means = (
            np.bincount(bands, x)[counts > 0] / counts[counts > 0] for x in (brightness[seen], *tints[seen].T)
        )
        # Beyond the photo's own range, the tint fades to black and to white.
        curve = np.column_stack([np.interp(levels, [-1, *knots, 256], [0, *mean, 0]) for mean in means])
        # Black and white fit any curve, and all the colours of a dim photo lie close together.
        exposure = min(knots[-1] / 220, 1)
        midtones = (seen & (brightness > 32 * exposure) & (brightness < 240)).astype(np.float32)
        # Averaging over cells cancels JPEG's colour fringes, and not real differences of colour.
        stray, weight = (
            cv2.resize(x, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
            for x in ((tints - curve[brightness]) * midtones[..., None], midtones)
        )
        if np.linalg.norm(stray) > MOST_STRAY * exposure * np.linalg.norm(weight):
            return None
        return cls((levels[:, None] + curve).round().clip(0, 255).astype(np.uint8))

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """The pixels at their own brightness, in the photo's colours."""
        return self.colours[cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)]


def _sampled(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, (SAMPLES, SAMPLES), interpolation=cv2.INTER_NEAREST)
