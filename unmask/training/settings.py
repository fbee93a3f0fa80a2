"""The `trainer.` keys; conf/train.yaml says what each means."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from unmask.devices import has_fast_bfloat16
from unmask.errors import UnmaskError

# The fraction of the learning rate, by the fraction of the run that is done.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "linear": lambda progress: min(1, max(0.02, (1 - progress) / 0.7)),
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
    "constant": lambda progress: 1,
}
DTYPES = {"no": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class OptimizerSettings(NamedTuple):
    lr: float
    betas: tuple[float, float]
    weight_decay: float
    muon: bool
    optimizer: Callable[..., torch.optim.Optimizer] | None = None


@dataclass(frozen=True)
class Settings:
    steps: int
    batch_size: int
    lr: float
    seed: int = 0
    minutes: float | None = None
    stop_after: int | None = None
    accumulate: int = 1
    echo: int = 1
    warmup: int = 50
    muon: bool = True
    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: float = 0.05
    optimizer: Callable[..., torch.optim.Optimizer] | None = None
    discriminator: Mapping[str, Any] = field(default_factory=dict)
    schedule: str | Callable[[float], float] = "linear"
    ema: float = 0.995
    precision: str = "auto"
    channels_last: bool = True
    compile: bool = False
    workers: int | None = None
    log_every: int = 50
    save_every: int = 500
    keep: int = 3
    validation_size: int = 128

    def __post_init__(self) -> None:
        counts = ("steps", "batch_size", "stop_after", "accumulate", "warmup", "log_every", "save_every", "keep")
        for name in (*counts, "echo", "validation_size", "lr", "minutes"):
            value, kind = getattr(self, name), int | float if name in ("lr", "minutes") else int
            if not (isinstance(value, kind) and value > 0) and not (
                value is None and name in ("minutes", "stop_after")
            ):
                noun = "whole number" if kind is int else "number"
                raise UnmaskError(f"trainer.{name} must be a {noun} above 0, not {value}")
        if self.precision not in ("auto", *DTYPES):
            raise UnmaskError(f"trainer.precision must be auto, no, bf16 or fp16, not {self.precision}")
        if not callable(self.schedule) and self.schedule not in SCHEDULES:
            raise UnmaskError(f"trainer.schedule must be {', '.join(SCHEDULES)} or a _target_, not {self.schedule}")
        if unknown := self.discriminator.keys() - set(OptimizerSettings._fields):
            raise UnmaskError(f"trainer.discriminator has no key {min(unknown)}")

    def micro_batch_size(self, processes: int) -> int:
        """Examples per forward pass. The batch size is the whole step's, however many processes share it."""
        size, left_over = divmod(self.batch_size, processes * self.accumulate)
        if left_over:
            raise UnmaskError(
                f"trainer.batch_size={self.batch_size} does not divide among {processes} processes "
                f"and trainer.accumulate={self.accumulate}"
            )
        if size % self.echo:
            raise UnmaskError(f"trainer.echo={self.echo} does not divide the {size} examples of a forward pass")
        return size

    def dtype(self, device: torch.device) -> torch.dtype:
        if self.precision != "auto":
            return DTYPES[self.precision]
        if (launcher := os.environ.get("ACCELERATE_MIXED_PRECISION", "no")) not in DTYPES:
            raise UnmaskError(f"the launcher's precision must be no, bf16 or fp16, not {launcher}")
        return torch.bfloat16 if launcher == "no" and has_fast_bfloat16(device) else DTYPES[launcher]

    def loader_workers(self, device: torch.device) -> int:
        if self.workers is not None:
            return self.workers
        return 0 if device.type == "cpu" else min(8, os.cpu_count() or 1)

    def for_optimizer(self, discriminator: bool = False) -> OptimizerSettings:
        shared = OptimizerSettings(self.lr, self.betas, self.weight_decay, self.muon, self.optimizer)
        own = {key: value for key, value in self.discriminator.items() if value is not None}
        return shared._replace(**own) if discriminator else shared

    def lr_scale(self, step: int, progress: float) -> float:
        schedule = self.schedule if callable(self.schedule) else SCHEDULES[self.schedule]
        return min(1, (step + 1) / self.warmup) * schedule(progress)
