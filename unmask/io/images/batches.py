"""What the Python API takes for pictures and masks: one, a list, or a tensor."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from unmask.errors import UnmaskError, require_type
from unmask.io.images.decoding import ImageSource

_ROUNDING = 0.5 / 255  # by which arithmetic may leave a float outside 0 to 1
_PICTURE = str | os.PathLike | Image.Image | np.ndarray | Tensor
_KINDS = "a path, a PIL image, an (H, W, C) array, a (C, H, W) or (N, C, H, W) tensor, or a list of these"


@dataclass(frozen=True)
class Batch:
    """Pictures that are read one at a time, so that a long list of files takes no memory."""

    items: list[Any]
    name: str  # the argument's, for messages
    is_single: bool = False

    @classmethod
    def of(cls, value: Any, name: str) -> Batch:
        if isinstance(value, Tensor | np.ndarray) and value.ndim == 4:
            return cls(list(value), name)
        is_one = isinstance(value, str | bytes | Tensor | np.ndarray | Mapping | Set) or not isinstance(value, Iterable)
        return cls([value] if is_one else list(value), name, is_one)

    def masks(self, value: Any) -> Batch:
        """One mask, or None, for each of these pictures: from a batch, an (N, H, W) stack, or one for all."""
        is_stack = isinstance(value, Tensor | np.ndarray) and value.ndim == 3 and value.shape[2] > 4
        masks = Batch(list(value), "mask") if is_stack and not self.is_single else Batch.of(value, "mask")
        return self.matched(Batch(masks.items * len(self.items), "mask", True) if masks.is_single else masks)

    def matched(self, other: Batch) -> Batch:
        if len(other.items) != len(self.items):
            raise UnmaskError(f"{self.name} has a length of {len(self.items)}, but {other.name} of {len(other.items)}")
        return other

    def read[Read](self, reader: Callable[[ImageSource], Read]) -> Iterator[Read]:
        self._check(_PICTURE)
        return (self._read(index, reader) for index in range(len(self.items)))

    def read_given[Read](self, reader: Callable[[ImageSource], Read]) -> Iterator[Read | None]:
        """None stays None."""
        self._check(_PICTURE | None)
        return (None if item is None else self._read(index, reader) for index, item in enumerate(self.items))

    def place(self, index: int) -> str:
        return self.name if self.is_single else f"{self.name}[{index}]"

    def _check(self, kind: Any) -> None:
        """All at once, so that a mistake at the end of a list costs no work."""
        for index, item in enumerate(self.items):
            require_type(self.place(index), item, kind, _KINDS)

    def _read[Read](self, index: int, reader: Callable[[ImageSource], Read]) -> Read:
        item = self.items[index]
        try:
            return reader(_channels_last(item) if isinstance(item, Tensor) else item)
        except UnmaskError as error:
            raise UnmaskError(f"{self.place(index)}: {error}") from error


def _channels_last(tensor: Tensor) -> np.ndarray:
    if tensor.ndim != 2 and (tensor.ndim != 3 or len(tensor) not in (1, 3, 4)):
        raise UnmaskError(f"a tensor must be (C, H, W) with 1, 3 or 4 channels first, not {tuple(tensor.shape)}")
    if tensor.is_complex():
        raise UnmaskError(f"a tensor must be uint8, or float from 0 to 1, not {tensor.dtype}")
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point():
        tensor = tensor.float()
        tensor = torch.where((tensor - 0.5).abs() <= 0.5 + _ROUNDING, tensor.clamp(0, 1), tensor)
    return (tensor if tensor.ndim == 2 else tensor.permute(1, 2, 0)).contiguous().numpy()
