"""A mask whose face is half hidden, where the segmenter cannot be trusted: it is found by its place and colours."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from unmask.conventions import Mask, Pixels
from unmask.faces.finder import FaceAnalysis
from unmask.faces.holes import LEAST_AREA, MASK_THRESHOLD
from unmask.video.motion import Motion

_LEVELS = 16  # of each channel
_SLACK = 8  # pixels of the segmenter's frame by which the mask may be off its expected place


@dataclass(frozen=True)
class Trace:
    """The last clear view of a face."""

    analysis: FaceAnalysis
    crop: Pixels
    inside: Mask  # where the crop lay in the picture

    @classmethod
    def of(cls, pixels: Pixels, analysis: FaceAnalysis) -> Trace:
        size = len(analysis.mask_probability)
        return cls(analysis, analysis.frame.crop(pixels, size), analysis.frame.inside(pixels.shape, size))

    def moved(self, motion: Motion) -> Trace:
        old = self.analysis
        return replace(self, analysis=replace(old, frame=motion.move_frame(old.frame), landmarks=motion(old.landmarks)))

    def find(self, pixels: Pixels, seen: FaceAnalysis) -> FaceAnalysis:
        """With the pixels of the mask's colours that lie where it was, or where the segmenter has `seen` one."""
        frame, size = self.analysis.frame, len(self.crop)
        was_mask = self.analysis.mask_probability > MASK_THRESHOLD
        fabric, other = (
            np.bincount(_bins(self.crop)[x & self.inside], minlength=_LEVELS**3) for x in (was_mask, ~was_mask)
        )
        is_fabric = (fabric > 0.5 * other)[_bins(frame.crop(pixels, size))] & frame.inside(pixels.shape, size)
        warp = Motion.of_crop(frame, size) @ Motion.of_crop(seen.frame, size).inverse
        place = cv2.warpAffine(seen.mask_probability, warp.matrix, (size, size)) > MASK_THRESHOLD
        place |= cv2.dilate(was_mask.view(np.uint8), None, iterations=_SLACK) > 0
        probability = cv2.GaussianBlur((is_fabric & place).astype(np.float32), (0, 0), 1)
        return replace(self.analysis, mask_probability=probability, front_probability=None, sticker_probability=0)


def has_outline(analysis: FaceAnalysis) -> bool:
    return bool((analysis.mask_probability > MASK_THRESHOLD).mean() > LEAST_AREA)


def _bins(crop: Pixels) -> np.ndarray:
    return (crop // (256 // _LEVELS)) @ np.array([_LEVELS**2, _LEVELS, 1])
