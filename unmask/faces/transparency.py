"""What lies under a photo's transparent pixels is left over from editing, and no model may see it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from unmask.conventions import Mask, Pixels
from unmask.io.images import Photo


def with_backdrop(photo: Photo, hidden: Mask) -> Pixels:
    """The pixels, each transparent one in the colour of the nearest that is neither transparent nor `hidden`.

    A frame is filled in the same way beyond a photo's edge, so the inpainters know it from training.
    """
    if (transparent := photo.transparent) is None or (unknown := transparent | hidden).all():
        return photo.visible_pixels
    _, nearest = cv2.distanceTransformWithLabels(unknown.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    pixels = photo.pixels.copy()
    pixels[transparent] = photo.pixels[~unknown][nearest[transparent] - 1]  # labels count from 1, row by row
    return pixels


def opaque_where_erased(alpha: NDArray[np.uint8], mask: Mask) -> NDArray[np.uint8]:
    """A gap that was erased in order to be filled must show its fill. A cut-out keeps its outline."""
    count, gaps = cv2.connectedComponents((alpha < 255).view(np.uint8))
    is_erased = np.bincount(gaps[mask], minlength=count) > np.bincount(gaps.ravel()) / 2
    return np.where(mask & is_erased[gaps], np.uint8(255), alpha)
