"""What a run tells its user: a progress bar, metrics.jsonl, sample grids and, if asked, a tracker."""

import json
import logging
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from torch import Tensor
from torchvision.utils import make_grid
from tqdm import tqdm

from unmask.conventions import to_pixels
from unmask.io.files import atomic_write
from unmask.io.images import write_png

BAR = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
log = logging.getLogger(__name__)


class Journal:
    """For the main process alone."""

    def __init__(self, output: Path, accelerator: Accelerator, step: int) -> None:
        self.output, self.accelerator, self.metrics = output, accelerator, output / "metrics.jsonl"
        self.bar: tqdm[Any] | None = None
        self.loss = ""
        # Steps after the checkpoint are about to be run again.
        lines = self.metrics.read_text().splitlines(keepends=True) if self.metrics.exists() else []
        with atomic_write(self.metrics) as temporary:
            temporary.write_text("".join(x for x in lines if x.endswith("\n") and json.loads(x)["step"] <= step))

    def advance(self, progress: float, images: int, summary: dict[str, float]) -> None:
        if summary:
            self.loss = f", loss {sum(x for name, x in summary.items() if name.startswith('loss/')):.3f}"
        if self.bar is None:
            self.bar = tqdm(total=1, initial=progress, bar_format=BAR, disable=None)
        self.bar.set_postfix_str(f"{images} images{self.loss}", refresh=False)
        self.bar.update(min(progress, 1) - self.bar.n)

    def scalars(self, step: int, values: dict[str, float]) -> None:
        with self.metrics.open("a") as file:
            file.write(json.dumps({"step": step, **{name: round(x, 6) for name, x in values.items()}}) + "\n")
        self.accelerator.log(values, step)

    def validation(self, step: int, scores: dict[str, float], pictures: Tensor) -> None:
        self.scalars(step, {f"val/{name}": score for name, score in scores.items()})
        log.info("step %d: %s", step, ", ".join(f"{name} {score:.4f}" for name, score in scores.items()))
        columns = max(1, 1600 // pictures.shape[-1])
        grid = to_pixels(make_grid(pictures.float(), columns)[None])[0]
        write_png(self.output / "samples" / f"step-{step:09d}.png", grid, generated=True)
        for tracker in self.accelerator.trackers:
            tracker.log_images({"samples": [grid]}, step)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
