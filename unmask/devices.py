"""Where networks run, and in which precision."""

import functools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol, runtime_checkable

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from unmask.conventions import Pixels, to_signed
from unmask.errors import UnmaskError
from unmask.parallel import launched_on_cpu


def pick_device(name: str = "auto") -> torch.device:
    """CUDA (this process's own GPU under a launcher), else Apple's MPS, else the CPU."""
    if name == "auto" and launched_on_cpu():
        return torch.device("cpu")
    if name == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count())
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise UnmaskError(f"the device {name} cannot be used: {str(error).splitlines()[0]}") from error


@functools.cache
def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so only native support counts."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@runtime_checkable
class Quantizable(Protocol):
    def quantize(self, device: torch.device, dtype: torch.dtype) -> None: ...


def fold_batch_norms(network: nn.Module) -> None:
    """For inference: merge each batch norm into the convolution declared just before it."""
    for parent in list(network.modules()):
        children = list(parent.named_children())
        for (conv_name, convolution), (norm_name, norm) in zip(children, children[1:], strict=False):  # noqa: RUF007
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(convolution, norm))
                setattr(parent, norm_name, nn.Identity())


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

    def prepare[Network: nn.Module](self, network: Network) -> Network:
        """Make a network ready for inference, in place."""
        network.eval().requires_grad_(False)
        if self.tuned:
            if isinstance(network, Quantizable):
                network.quantize(self.device, self.dtype)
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
