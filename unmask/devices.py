"""Where networks run, and in which precision."""

from __future__ import annotations

import functools
import os

import torch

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
