"""Work spread over threads and over processes. Importing this does not import torch."""

import atexit
import functools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from itertools import count, islice, takewhile
from typing import TYPE_CHECKING, Any

from unmask.errors import UnmaskError

if TYPE_CHECKING:
    from accelerate import Accelerator

PATIENCE = timedelta(hours=24)  # shares are uneven, and a process would be given up on within half an hour


def prefetch_map[Item, Result](
    fn: Callable[[Item], Result], items: Iterable[Item], workers: int = 2, ahead: int = 8
) -> Generator[Result]:
    """`map(fn, items)` on threads, in order, at most `ahead` items in front of the consumer. 0 workers is `map`."""
    if workers == 0:
        yield from map(fn, items)
        return
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(fn, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def read_ahead[Item](batches: Iterator[list[Item]], on_thread: bool) -> Iterator[list[Item]]:
    """The same batches, none of them empty, each made on a thread while the one before it is in use."""
    return takewhile(bool, prefetch_map(lambda _: next(batches, []), count(), int(on_thread), 1))


def launched_processes() -> int:
    """How many processes torchrun or `accelerate launch` started."""
    return int(os.environ.get("WORLD_SIZE", "1"))


def launched_on_cpu() -> bool:
    """Whether this is `accelerate launch --cpu`."""
    return os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true")


def make_accelerator(**kwargs: Any) -> Accelerator:
    """An `Accelerator` that is joined to every launched process, on CPUs too."""
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=_must_join_on_cpu(), **kwargs)
    _require_joined(accelerator.num_processes)
    return accelerator


class Shards:
    """This process's share of a job. Every process must make the same calls in the same order."""

    def __init__(self) -> None:
        self.rank, self.world = 0, launched_processes()
        if self.world > 1:
            self.rank = _join()

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def mine[Item](self, items: Iterable[Item]) -> list[Item]:
        """Every `world`-th item, so that no item is repeated or dropped."""
        return list(islice(items, self.rank, None, self.world))

    def gather[Item](self, value: Item) -> list[Item]:
        """Each process's value, in rank order, on every process."""
        if self.world == 1:
            return [value]
        import torch.distributed as dist

        values = [value] * self.world
        dist.all_gather_object(values, value)
        return values

    def broadcast[Item](self, value: Item) -> Item:
        """The main process's value, on every process."""
        if self.world == 1:
            return value
        import torch.distributed as dist

        values = [value]
        dist.broadcast_object_list(values)
        return values[0]

    def on_main[Result](self, fn: Callable[[], Result]) -> Result:
        """Run `fn` on the main process; all get its result, or raise its `UnmaskError` or `OSError`."""
        outcome: Any = None
        if self.is_main:
            try:
                outcome = fn()
            except (UnmaskError, OSError) as error:
                outcome = error
        outcome = self.broadcast(outcome)
        if isinstance(outcome, UnmaskError | OSError):
            raise outcome
        return outcome


@functools.cache
def _join() -> int:
    """This process's rank. Objects go over Gloo; NCCL starts only once training sends a tensor that is on a GPU."""
    import torch
    import torch.distributed as dist

    if not dist.is_initialized():
        has_nccl = torch.cuda.is_available() and dist.is_nccl_available()
        dist.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo", timeout=PATIENCE)
    _require_joined(dist.get_world_size())
    return dist.get_rank()


def _must_join_on_cpu() -> bool:
    """Without a GPU, Accelerate joins processes only when told `cpu=True`."""
    import torch

    return launched_on_cpu() or (launched_processes() > 1 and not torch.cuda.is_available())


def _require_joined(joined: int) -> None:
    if joined != launched_processes():
        raise UnmaskError(
            f"{launched_processes()} processes were launched but {joined} joined, so they would run unsynchronised; "
            "launch with torchrun"
        )
    if joined > 1:
        atexit.register(_leave)


def _leave() -> None:
    """Gloo's threads can abort a process that exits while its group is still open."""
    import torch.distributed

    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
