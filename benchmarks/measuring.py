"""What the benchmarks share: timing, peak memory, and folders of any size."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def run_command(*arguments: object) -> tuple[float, float]:
    """The seconds and peak MiB of `unmask ARGUMENTS` in a new process (Linux)."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "unmask", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"unmask {arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def link_photos(photos: Iterable[Path], folder: Path, count: int) -> Path:
    """A new folder of `count` links, going round the photos as often as it takes."""
    folder.mkdir(parents=True)
    for number, path in enumerate(islice(cycle(photos), count)):
        (folder / f"{number}{path.suffix}").symlink_to(path.resolve())
    return folder
