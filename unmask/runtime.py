"""How trained networks are run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from unmask.conventions import Pixels, to_signed
from unmask.devices import has_fast_bfloat16, pick_device
from unmask.networks.trunk import ResNetTrunk, fold_batch_norms
from unmask.networks.trunk_int8 import Int8Trunk, has_fast_int8, suits_int8

Network = TypeVar("Network", bound=nn.Module)


@contextmanager
def half_the_cores() -> Iterator[None]:
    """For jobs whose own threads do most of the work: the libraries' idle threads would spin in their way."""
    for_torch, for_opencv = torch.get_num_threads(), cv2.getNumThreads()
    torch.set_num_threads(max(1, for_torch // 2))
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        torch.set_num_threads(for_torch)
        cv2.setNumThreads(for_opencv)


class Runtime:
    """Tuned is channels-last, with batch norms folded, in bfloat16 and int8 where native. Untuned is float32."""

    def __init__(self, device: str = "auto", tuned: bool = True) -> None:
        self.device, self.tuned = pick_device(device), tuned
        self.dtype = torch.bfloat16 if tuned and has_fast_bfloat16(self.device) else torch.float32
        self.layout = torch.channels_last if tuned else torch.contiguous_format

    def prepare(self, network: Network) -> Network:
        """Make a network ready for inference, in place."""
        network.eval().requires_grad_(False)
        if self.tuned:
            trunk = getattr(network, "trunk", None)
            if isinstance(trunk, ResNetTrunk) and has_fast_int8(self.device) and suits_int8(trunk):
                network.trunk = Int8Trunk(trunk, self.dtype)
            fold_batch_norms(network)
        return network.to(self.device, self.dtype, memory_format=self.layout)  # type: ignore[call-overload]

    def images(self, pictures: Sequence[Pixels]) -> Tensor:
        """Pictures of one size as a float32 batch on the device."""
        return to_signed(torch.from_numpy(np.stack(pictures)).to(self.device)).contiguous(memory_format=self.layout)

    @contextmanager
    def inference(self) -> Iterator[None]:
        mixed = self.dtype != torch.float32
        with torch.no_grad(), torch.autocast(self.device.type, torch.bfloat16, enabled=mixed):
            yield
