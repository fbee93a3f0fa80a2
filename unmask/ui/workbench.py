"""One photo at a time: its mask, the user's corrections, and each method's draws."""

import functools
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from unmask.conventions import Mask, Pixels, seed_of
from unmask.errors import UnmaskError
from unmask.inpainters.flat import FlatInpainter
from unmask.io.files import atomic_write
from unmask.io.images import Photo, read_photo, write_png
from unmask.io.ownership import claim
from unmask.jobs.sample import describe
from unmask.pipeline import Request, Unmasker

CANVAS_SIDE = 800  # photos are shown at this size, and filled at their own
FILL, KEEP = (255, 0, 255), (0, 255, 0)  # the brush's two colours


@dataclass(frozen=True)
class Opened:
    name: str
    photo: Photo
    mask: Mask  # as predicted
    note: str

    def shown(self) -> Pixels:
        """The photo at the canvas's size, with the mask tinted."""
        size = [max(1, round(side * CANVAS_SIDE / max(self.mask.shape))) for side in self.mask.shape[::-1]]
        pixels = cv2.resize(self.photo.pixels, size, interpolation=cv2.INTER_AREA)
        mask = _resize(self.mask, pixels.shape)
        pixels[mask] = pixels[mask] // 2 + np.array(FILL, np.uint8) // 2
        return pixels

    def corrected(self, layers: Sequence[np.ndarray]) -> Mask | None:
        """The predicted mask after the strokes on RGBA layers, or None if they change nothing."""
        mask = self.mask
        for layer in layers:
            painted, fills = layer[..., 3] > 127, layer[..., 0] > layer[..., 1]
            mask = (mask | _resize(painted & fills, mask.shape)) & ~_resize(painted & ~fills, mask.shape)
        return mask if (mask != self.mask).any() else None


class Workbench:
    def __init__(self, methods: Mapping[str, Callable[[], Unmasker]], scratch: Path, output: Path) -> None:
        """Each method is loaded when it is first asked for."""
        self.methods = {name: functools.cache(build) for name, build in methods.items()}
        self.scratch, self.output = scratch, output
        first = next(iter(self.methods.values()))()
        self.outliner = Unmasker(FlatInpainter(), first.analyser, first.grow, first.min_face)

    def open(self, path: Path) -> Opened:
        photo = read_photo(path)
        result = self.outliner.unmask([Request(photo)])[0]
        reason = describe(result, self.outliner.min_face).get("reason", "the mask is tinted")
        return Opened(path.stem, photo, result.mask, f"{reason.capitalize()}. Brush pink to fill more, green to keep.")

    def unmask(
        self, opened: Opened, layers: Sequence[np.ndarray], methods: Sequence[str], draws: int, seed: int
    ) -> list[Path]:
        """A file for each method and draw, and last the mask. Uncorrected, they are what `unmask sample` writes."""
        if not methods:
            raise UnmaskError("choose a method")
        mask = opened.corrected(layers)
        if not (opened.mask if mask is None else mask).any():
            raise UnmaskError("there is nothing to fill; paint over the mask first")
        request, files = Request(opened.photo, mask, seed_of(seed, opened.name)), []
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for method in methods:
            unmasker = self.methods[method]()
            result = unmasker.unmask([request], draws if unmasker.inpainter.is_random else 1)[0]
            for number, pixels in enumerate([result.photo.pixels, *result.others], 1):
                files.append(folder / (f"{method}-{number}.png" if result.others else f"{method}.png"))
                write_png(files[-1], replace(result.photo, pixels=pixels), generated=True)
        write_png(folder / "mask.png", result.mask)
        return [*files, folder / "mask.png"]

    def save(self, opened: Opened, files: Sequence[Path]) -> Path:
        """Copy results to a new folder under the output, so that no earlier one is replaced."""
        folder = next(path for n in count(1) if not (path := self.output / f"{opened.name}-{n}").exists())
        with claim(folder, "ui") as output:
            output.start()
            for file in files:
                with atomic_write(folder / file.name) as temporary:
                    shutil.copyfile(file, temporary)
        return folder


def _resize(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return cv2.resize(mask * np.uint8(255), shape[1::-1]) > 127
