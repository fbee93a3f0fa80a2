"""The baseline that any method must beat."""

from collections.abc import Sequence

from torch import Tensor

from unmask.inpainters.base import Inpainter
from unmask.networks.blocks import fuse


class FlatInpainter(Inpainter):
    """One colour: the mean of the known pixels."""

    def __call__(self, images: Tensor, holes: Tensor, seeds: Sequence[int]) -> Tensor:
        return fuse(images, mean_colour(images, holes), holes)


def mean_colour(images: Tensor, holes: Tensor) -> Tensor:
    """(N, 3, 1, 1): the mean outside the holes, or grey where all is hole."""
    known = 1 - holes
    return (images * known).sum((2, 3), keepdim=True) / known.sum((2, 3), keepdim=True).clamp(min=1)
