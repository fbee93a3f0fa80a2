"""What the loop asks of a task, and the stream of examples that feeds it."""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from unmask.errors import UnmaskError
from unmask.training.data.batch_augment import BatchRng

Example = dict[str, np.ndarray]
Batch = dict[str, Tensor]
ECHO_DELAY = 32  # batches between two uses of an example


class Examples(Protocol):
    def __len__(self) -> int: ...

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        """One example, which depends on nothing but the index and the generator."""


class Task(nn.Module):
    """The model and whatever else its losses need, as one module.

    The loop wraps the whole task once, so even a GAN makes one forward and one backward pass a step,
    and there is no order of wrapped and unwrapped calls to get wrong across processes.
    """

    model: Any  # an nn.Module with `save_pretrained` and `from_pretrained`

    def discriminators(self) -> list[nn.Module]:
        """The modules that `trainer.discriminator` optimises."""
        return []

    def size_for(self, examples: Examples) -> None:
        """Make the modules whose shapes depend on the training examples. Called on the device, also when resuming."""

    def calibrate(self, examples: Examples) -> None:
        """Fill weights in place from the training examples. Called once, on the device, before a run's first step."""

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        """A training batch with whatever is drawn on the device, anew each time that an example is used."""
        return batch

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Named, weighted loss terms, whose sum is minimised. The loop adds `progress`, from 0 to 1, to the batch."""
        raise NotImplementedError

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """Mean scores, among them `error` (lower is better), and (N, 3, H, W) pictures for the sample grid."""
        raise NotImplementedError


def check_weights(weights: Iterable[str], names: Iterable[str]) -> None:
    """Refuse a loss weight that no term reads."""
    known = list(names)
    if unknown := [name for name in weights if name not in known]:
        raise UnmaskError(f"this task has no loss term {' or '.join(unknown)}; its terms are {', '.join(known)}")


@dataclass(frozen=True)
class Stream:
    """Example n of an endless shuffled stream is a function of (seed, n), so resuming needs no loader state."""

    examples: Examples
    seed: int

    def __getitem__(self, number: int) -> Example:
        epoch, place = divmod(number, len(self.examples))
        index = int(_shuffle(self.seed, epoch, len(self.examples))[place])
        return self.examples.draw(index, np.random.default_rng([self.seed, 1, number]))


@functools.lru_cache(4)
def _shuffle(seed: int, epoch: int, length: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(length)


def batch_numbers(first: int, size: int, rank: int, world: int) -> Iterator[range]:
    """This process's example numbers, batch after batch; together the processes take each number once."""
    while True:
        yield range(first + rank * size, first + (rank + 1) * size)
        first += world * size


def echoed(parts_from: Callable[[int], Iterator[Batch]], first: int, times: int) -> Iterator[Batch]:
    """Batches from the `first` on, each a fresh part and `times` - 1 earlier ones (data echoing, Choi et al. 2019)."""
    if times == 1:
        yield from parts_from(first)
        return
    recent: deque[Batch] = deque(maxlen=times * ECHO_DELAY)
    start = max(0, first + 1 - times * ECHO_DELAY)
    for number, part in enumerate(parts_from(start), start):
        recent.appendleft(part)
        if number >= first:
            used = [recent[echo * len(recent) // times] for echo in range(times)]
            yield {name: torch.cat([x[name] for x in used]) for name in part}


@dataclass(frozen=True)
class Mixture:
    """Examples drawn from several sources, each with its own probability."""

    sources: Sequence[Examples]
    probabilities: Sequence[float]

    def __len__(self) -> int:
        return sum(map(len, self.sources))

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        source = self.sources[rng.choice(len(self.sources), p=self.probabilities)]
        return source.draw(int(rng.integers(len(source))), rng)
