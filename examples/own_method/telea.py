"""An inpainter of your own: here OpenCV's, which continues the hole's surroundings inward (Telea 2004).

PYTHONPATH=examples/own_method unmask sample --config-dir examples/own_method/conf input=photos method=telea
"""

from collections.abc import Sequence

import cv2
import numpy as np
import torch

from unmask import Inpainter
from unmask.conventions import to_pixels, to_signed


class Telea(Inpainter):
    size = 128  # of the upright crops that it is given

    def __init__(self, radius: int) -> None:
        self.radius = radius

    def __call__(self, images: torch.Tensor, holes: torch.Tensor, seeds: Sequence[int]) -> torch.Tensor:
        """(N, 3, size, size) faces in [-1, 1], which are 0 where the (N, 1, size, size) holes are 1."""
        pairs = zip(to_pixels(images), holes[:, 0].byte().cpu().numpy(), strict=True)
        fills = [cv2.inpaint(pixels, hole, self.radius, cv2.INPAINT_TELEA) for pixels, hole in pairs]
        return to_signed(torch.from_numpy(np.stack(fills)))
