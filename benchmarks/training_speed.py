"""Training: the default step against plain float32, the fraction of a step that data takes, and memory.

python benchmarks/training_speed.py data/celeba/train
"""

import sys
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
from measuring import link_photos, run_command, seconds

from unmask.cli import keep_freed_memory
from unmask.cli.compose import compose_config
from unmask.cli.train import build, plain
from unmask.io.files import find_images
from unmask.jobs.train import build_trainer

PLAIN = ["trainer.precision='no'", "trainer.channels_last=false"]
STEPS = 6


def train(trainer, batches, steps: int) -> None:
    for _ in range(steps):
        trainer.step(batches)


def main(root: Path, scratch: Path) -> None:
    keep_freed_memory()  # as the command does; the plain step gets it too
    print("| Recipe | Images/s | Plain | Ratio | Time on data | Examples/s a core |\n|---|---|---|---|---|---|")
    for name in ("gan", "two-stage", "coarse", "segmenter", "detector"):
        speeds = []
        for settings in (PLAIN, []):
            cfg = compose_config("train", [f"experiment={name}", f"data.root={root}", f"output={scratch}", *settings])
            trainer = build_trainer(plain(cfg), build)
            batches, images = trainer.batches(), STEPS * cfg.trainer.batch_size
            train(trainer, batches, 2)
            speeds.append(images / seconds(partial(train, trainer, batches, STEPS)))
        data = seconds(partial(list, islice(batches, STEPS))) * speeds[1] / images
        threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        alone = images / seconds(partial(list, islice(batches, STEPS)))
        cv2.setNumThreads(threads)
        print(
            f"| {name} | {speeds[1]:.1f} | {speeds[0]:.1f} | {speeds[1] / speeds[0]:.2f} | {data:.0%} | {alone:.0f} |"
        )

    tables = "".join(path.read_text() for path in root.parent.glob("landmarks*.csv"))
    rows = dict(line.split(",", 1) for line in tables.splitlines() if "," in line)
    photos = list(find_images(root).values())
    for count in (1000, 10_000):
        folder = link_photos(photos, scratch / str(count) / "faces", count)
        lines = (f"{n}{x.suffix},{rows[x.relative_to(root.parent).as_posix()]}" for n, x in enumerate(photos[:count]))
        (folder / "landmarks.csv").write_text("\n".join(lines))
        settings = [
            f"data.root={folder}",
            f"data.cache_dir={folder.parent}",
            "trainer.steps=4",
            "trainer.validation_size=8",
        ]
        _, memory = run_command("train", *settings, f"output={folder.parent}/out")
        print(f"{count:,} photos, from an empty cache: {memory:,.0f} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
