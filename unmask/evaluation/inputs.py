"""Every metric's pictures pass through here, since all the conventions assume 8-bit RGB."""

import numpy as np

from unmask.conventions import Pixels
from unmask.io.images import read_pixels


def as_pixels(picture: np.ndarray) -> Pixels:
    """Floats from 0 to 1 and 16-bit levels are rounded to 8 bits, as saving the picture would round them."""
    return picture if picture.dtype == np.uint8 and picture.shape[2:] == (3,) else read_pixels(picture)
