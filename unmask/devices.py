"""Where networks run, and in which precision."""

import functools
import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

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
    if name in ("auto", "cuda") and torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count())
    if name == "auto":
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError) as error:
        raise UnmaskError(f"the device {name} cannot be used: {str(error).splitlines()[0]}") from error


@functools.cache
def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so only native support counts."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


@contextmanager
def full_float32() -> Iterator[None]:
    """Forbid TF32, which keeps 10 bits of a float32's 23. cuDNN's convolutions use it by default."""
    backends = (torch.backends.cudnn.conv, torch.backends.cuda.matmul)  # type: ignore[attr-defined]
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


def fold_batch_norms(network: nn.Module) -> None:
    """For inference: merge each batch norm into the convolution declared just before it."""
    for parent in list(network.modules()):
        for (conv_name, convolution), (norm_name, norm) in itertools.pairwise(list(parent.named_children())):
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
    """Tuned is channels-last, with batch norms folded, in bfloat16 where native. Untuned is float32."""

    def __init__(self, device: str = "auto", tuned: bool = True) -> None:
        self.device, self.tuned = pick_device(device), tuned
        self.dtype = torch.bfloat16 if tuned and has_fast_bfloat16(self.device) else torch.float32
        self.layout = torch.channels_last if tuned else torch.contiguous_format

    def prepare[Network: nn.Module](self, network: Network) -> Network:
        """Make a network ready for inference, in place."""
        network.eval().requires_grad_(False)
        if self.tuned:
            fold_batch_norms(network)
        return network.to(self.device, self.dtype, memory_format=self.layout)  # type: ignore[call-overload]

    def images(self, pictures: Sequence[Pixels]) -> Tensor:
        """Pictures of one size as a float32 batch on the device."""
        return to_signed(torch.from_numpy(np.stack(pictures)).to(self.device)).contiguous(memory_format=self.layout)

    @contextmanager
    def inference(self) -> Iterator[None]:
        mixed = self.dtype != torch.float32
        precision = nullcontext() if self.tuned else full_float32()
        with torch.no_grad(), torch.autocast(self.device.type, torch.bfloat16, enabled=mixed), precision:
            yield
