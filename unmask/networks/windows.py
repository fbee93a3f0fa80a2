"""Rectangles of a batch of pictures, so that the costly layers run only round the hole."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, Self

import torch
from torch import Tensor


class Windows(NamedTuple):
    """One rectangle for each picture, all of one shape."""

    corners: Tensor  # (N, 2) whole numbers: left, top
    width: int
    height: int
    size: int  # of the square pictures that these are measured in

    @classmethod
    def around(cls, centres: Tensor, width: int, height: int, size: int, step: int = 1) -> Self:
        """The nearest that lie within the pictures, with corners on multiples of `step`."""
        left, top = (
            ((centre - side / 2) / step).round().long().clamp(0, (size - side) // step) * step
            for centre, side in zip(centres.unbind(1), (width, height), strict=True)
        )
        return cls(torch.stack([left, top], 1), width, height, size)

    def cut(self, layers: Tensor) -> Tensor:
        """From (N, C, S, S) layers at any scale that the corners divide."""
        return layers.permute(0, 2, 3, 1)[self._index(layers.shape[-1])].permute(0, 3, 1, 2)

    def paste(self, layers: Tensor, patches: Tensor) -> Tensor:
        """A copy of the layers with the patches in place."""
        pasted = layers.permute(0, 2, 3, 1).index_put(self._index(layers.shape[-1]), patches.permute(0, 2, 3, 1))
        return pasted.permute(0, 3, 1, 2)

    def _index(self, size: int) -> tuple[Tensor, Tensor, Tensor]:
        corners, device = self.corners * size // self.size, self.corners.device
        columns = corners[:, :1] + torch.arange(self.width * size // self.size, device=device)
        rows = corners[:, 1:] + torch.arange(self.height * size // self.size, device=device)
        return torch.arange(len(corners), device=device)[:, None, None], rows[:, :, None], columns[:, None]


def windows_on_holes(holes: Tensor, margin: int, step: int) -> Iterator[tuple[list[int], Windows]]:
    """The pictures whose windows have one shape, and those windows. Each depends on nothing but its own hole."""
    size, inside = holes.shape[-1], holes[:, 0] > 0.5
    groups: dict[tuple[int, int], dict[int, tuple[int, int]]] = defaultdict(dict)
    for index, (columns, rows) in enumerate(torch.stack([inside.any(1), inside.any(2)], 1).cpu().numpy()):
        if columns.any():
            spans = (x.nonzero()[0][[0, -1]].tolist() for x in (columns, rows))
            (left, width), (top, height) = (_span(first, last, margin, step, size) for first, last in spans)
            groups[width, height][index] = left, top
    for (width, height), corners in groups.items():
        yield list(corners), Windows(torch.tensor(list(corners.values()), device=holes.device), width, height, size)


def _span(first: int, last: int, margin: int, step: int, size: int) -> tuple[int, int]:
    """A start on a multiple of `step`, and a length in multiples of twice that, since each new shape costs set-up."""
    start = max(0, (first - margin) // step * step)
    length = min(size, -((start - last - 1 - margin) // (2 * step)) * 2 * step)
    return min(start, size - length), length
