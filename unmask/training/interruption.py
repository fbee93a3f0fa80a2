"""Finishing a step after Ctrl-C or SIGTERM, which schedulers send to the whole process group."""

import atexit
import multiprocessing
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def catching_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM instead of dying of them; the list ends with the latest, or 0."""
    caught = [0]
    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda received, _: caught.append(received)) for number in numbers}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def surviving_workers(count: int) -> dict[str, Any]:
    """A `DataLoader`'s options for workers that outlive those signals."""
    if not count:
        return {}
    atexit.register(_kill_workers)
    # A fork server, the default, would die of SIGTERM and take its workers with it.
    return {"num_workers": count, "worker_init_fn": _prepare_worker, "multiprocessing_context": "spawn"}


def _kill_workers() -> None:
    """After an uncaught error Python would send them SIGTERM, which they outlive, and then wait for ever."""
    for worker in multiprocessing.active_children():
        worker.kill()


def _prepare_worker(_: int) -> None:
    cv2.setNumThreads(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: None)
