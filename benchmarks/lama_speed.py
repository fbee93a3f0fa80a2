"""Our default fill against LaMa at its published size, on the same faces and holes, in one run.

    python benchmarks/lama_speed.py data/hq/val data/hq/val-holes [--count 8] [--threads 1] [--batch 8]

Both are given the 256 px crops that the pipeline cuts, in the same precision and with batch norms folded. LaMa has
random weights, which take as long as trained ones. The last row is our fill of a large face, with the detail network.
On one thread the clock is the process's CPU time, which other load hardly moves; on more it is the wall's.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from functools import partial
from itertools import islice
from pathlib import Path

import torch

from unmask import Inpainter, Unmasker
from unmask.cli import keep_freed_memory
from unmask.devices import Runtime
from unmask.faces.finder import FaceAnalyser
from unmask.inpainters import load_inpainter
from unmask.io.files import find_images
from unmask.networks.baselines import Lama


class Recorder(Inpainter):
    """Keeps what a method of this size would be given."""

    def __init__(self, size: int) -> None:
        self.size, self.seen = size, []

    def __call__(self, images, holes, seeds):
        self.seen.append((images, holes))
        return images


def crops(args: argparse.Namespace, size: int, analyser: FaceAnalyser) -> list[tuple[torch.Tensor, ...]]:
    recorder, faces = Recorder(size), find_images(args.faces)
    for name, hole in islice(find_images(args.holes).items(), args.count):
        Unmasker(recorder, analyser)(faces[name], hole)
    return list(zip(*(torch.cat(x).split(args.batch) for x in zip(*recorder.seen, strict=True)), strict=True))


def lama(blocks: int) -> Inpainter:
    with tempfile.TemporaryDirectory() as folder:
        Lama(blocks=blocks).save_pretrained(folder)
        return load_inpainter("gan", weights=folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("faces", "holes"):
        parser.add_argument(name, type=Path)
    for name, default in {"count": 8, "threads": 1, "batch": 8, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(args.threads)
    clock, runtime = time.process_time if args.threads == 1 else time.perf_counter, Runtime("cpu")
    small, large = map(partial(crops, args, analyser=FaceAnalyser(runtime=runtime)), (256, 512))
    rows = {
        "gan": (load_inpainter("gan"), small),
        "LaMa-Fourier": (lama(9), small),
        "Big LaMa": (lama(18), small),
        "gan at 512 px": (load_inpainter("gan"), large),
    }
    for inpainter, _ in rows.values():
        inpainter.prepare(runtime)
    times = defaultdict(list)
    for _ in range(args.rounds):  # in turn, so that all meet the same load; the least leaves out the warm-up
        for name, (inpainter, batches) in rows.items():
            start = clock()
            for images, holes in batches:
                inpainter(images, holes, [0] * len(images))
            times[name].append((clock() - start) / sum(len(images) for images, _ in batches))
    print(f"| {args.threads} thread(s), {runtime.dtype} | ms a face | Over gan's |\n|---|---|---|")
    for name, seconds in times.items():
        print(f"| {name} | {1000 * min(seconds):.0f} | {min(seconds) / min(times['gan']):.1f} |")


if __name__ == "__main__":
    main()
