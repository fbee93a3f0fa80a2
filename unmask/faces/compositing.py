"""Into the inpainter's frame without the hidden pixels, and back into the photo at full resolution."""

import cv2
import numpy as np

from data_synth.toning import Toning
from unmask.conventions import Mask, Pixels
from unmask.faces.frame import Frame
from unmask.faces.holes import Hole

FULL_WEIGHT = 200  # below 255, to leave room for cubic overshoot


def cut_out(pixels: Pixels, hidden: Mask, frame: Frame, size: int) -> tuple[Pixels, Mask]:
    """The crop and its hole. Only known pixels are resampled, so no trace of the mask's colour gets in."""
    region = frame.region(pixels.shape)
    layers = cv2.cvtColor(pixels[region], cv2.COLOR_RGB2RGBA)
    layers[..., 3] = FULL_WEIGHT
    layers = cv2.copyTo(layers, (~hidden[region]).view(np.uint8))
    crop = frame.within(region).crop(layers, size, sharp=True)
    hole = crop[..., 3] < 0.7 * FULL_WEIGHT
    weight = np.where(hole, 0, crop[..., 3])  # OpenCV's x / 0 is 0
    return cv2.divide(cv2.cvtColor(crop, cv2.COLOR_RGBA2RGB), cv2.merge([weight] * 3), scale=FULL_WEIGHT), hole


def paste(canvas: Pixels, fill: Pixels, hole: Hole, source: Pixels, hidden: Mask, rng: np.random.Generator) -> None:
    """Blend a filled crop into the canvas, in place and only where the hole's opacity is above 0.

    The fill takes the toning and the grain of the `source` pixels that are not `hidden`.
    """
    around = hole.frame.region(source.shape)
    if toning := Toning.measure(source[around], hidden[around]):
        fill = toning(fill)
    patch = hole.frame.uncrop(fill, hole.region, cv2.BORDER_REPLICATE, sharp=True)
    if hole.frame.side > 1.5 * len(fill) and (known := ~hidden[hole.region]).any():
        patch = _with_grain(patch, source[hole.region], known, rng)
    canvas[hole.region] = cv2.blendLinear(patch, canvas[hole.region], hole.opacity, 1 - hole.opacity)


def _with_grain(patch: Pixels, photo: Pixels, known: Mask, rng: np.random.Generator) -> Pixels:
    """An enlarged fill is smoother than the photo; give it the noise that the known pixels lost on the same trip."""
    lost = photo[..., 1][known].astype(np.int16) - patch[..., 1][known]
    sigma = min(1.48 * float(np.median(np.abs(lost))), 8)  # a median, so that edges and hair do not count
    grain = (rng.standard_normal(patch.shape[:2], np.float32) * sigma).round().astype(np.int16)
    return cv2.add(patch, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
