"""`unmask sample`, files in to files out: the default against the same models in plain float32, one at a time.

python benchmarks/sample_speed.py data/pairs/masked
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
from measuring import seconds
from torch.utils.flop_counter import FlopCounterMode

from unmask.cli import main as unmask
from unmask.io.files import find_images
from unmask.networks.generator import Generator


def main(folder: Path, scratch: Path) -> None:
    holes = torch.zeros(1, 1, 256, 256)
    holes[..., 100:232, 44:212] = 1  # a large worn mask with its straps
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        Generator.from_pretrained().fill(torch.zeros(1, 3, 256, 256), holes)
    print(f"The generator: {counter.get_total_flops() / 1e9:.2f} GFLOP a face")

    photos, speeds = list(find_images(folder).values()), {}
    for tuned in ("false", "true"):
        command = ["sample", f"tuned={tuned}", f"output={scratch}/out", "overwrite=true"]
        unmask([*command, f"input={photos[0]}"])
        speeds[tuned] = len(photos) / seconds(partial(unmask, [*command, f"input={folder}"]))
    print(
        f"Photos a second: {speeds['true']:.1f}, plain {speeds['false']:.1f}: {speeds['true'] / speeds['false']:.2f}x"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
