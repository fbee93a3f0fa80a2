"""Pixel range, channel order, mask polarity and seeds, for the whole package.

- Pixels: uint8 arrays (H, W, 3), RGB.
- Masks: bool arrays (H, W), True on the hole; white in files, 1 in tensors.
- Tensors: float (N, C, H, W); pictures lie in [-1, 1].
"""

import os
import zlib
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from unmask.errors import UnmaskError

if TYPE_CHECKING:
    from torch import Tensor

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]

BLANK = 128  # the grey that hides a hole from the detector and the segmenter
DISCLAIMER = "An unmasked face is a guess, never evidence of who someone is."


def to_signed(pixels: Tensor) -> Tensor:
    """uint8 (N, H, W, 3) to float (N, 3, H, W) in [-1, 1], which is channels-last in memory."""
    return pixels.permute(0, 3, 1, 2).float() / 127.5 - 1


def to_pixels(images: Tensor) -> Pixels:
    """Float (N, 3, H, W) in [-1, 1] to rounded uint8 (N, H, W, 3)."""
    return ((images.detach().float() + 1) * 127.5).round().clamp(0, 255).byte().permute(0, 2, 3, 1).cpu().numpy()


def seed_of(seed: int, name: str) -> int:
    """A photo's own seed, so that its result does not depend on the other photos."""
    if not isinstance(seed, int) or seed < 0:
        raise UnmaskError(f"seed must be a whole number from 0, not {seed}")
    return seed << 32 | zlib.crc32(os.fsencode(name))
