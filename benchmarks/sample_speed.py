"""`unmask sample`, files in to files out: the default against the same models in plain float32, one at a time.

python benchmarks/sample_speed.py data/pairs/masked
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
from measuring import link_photos, run_command, seconds
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

from unmask import Unmasker
from unmask.cli import main as unmask
from unmask.files import find_images
from unmask.networks.generator import Generator


def main(folder: Path, scratch: Path) -> None:
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        Generator.from_pretrained()(torch.zeros(1, 3, 256, 256), torch.zeros(1, 1, 256, 256))
    print(f"The generator: {counter.get_total_flops() / 1e9:.2f} GFLOP a face")

    photos, speeds = list(find_images(folder).values()), {}
    for tuned in ("false", "true"):
        command = ["sample", f"tuned={tuned}", f"output={scratch}/out", "overwrite=true"]
        unmask([*command, f"input={photos[0]}"])
        speeds[tuned] = len(photos) / seconds(partial(unmask, [*command, f"input={folder}"]))
    print(
        f"Photos a second: {speeds['true']:.1f}, plain {speeds['false']:.1f}: {speeds['true'] / speeds['false']:.2f}x"
    )
    unmasker = Unmasker.from_pretrained()
    print(f"From Python, one by one: {60 / seconds(lambda: [unmasker(path) for path in photos[:60]]):.1f} a second")

    large = Image.new("RGB", (6000, 4000), "grey")
    large.paste(Image.open(photos[0]).resize((2400, 2400)), (1500, 800))
    large.save(scratch / "large.jpg")
    inputs = {f"{count:,} photos": link_photos(photos, scratch / str(count), count) for count in (1, 150, 1500)}
    print(f"Importing torch: {seconds(lambda: subprocess.run([sys.executable, '-c', 'import torch'])):.1f} s")
    for title, source in {**inputs, "24 megapixels": scratch / "large.jpg"}.items():
        taken, memory = run_command("sample", f"input={source}", f"output={scratch}/{title}")
        print(f"{title}, with start-up: {taken:.1f} s, {memory:,.0f} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
