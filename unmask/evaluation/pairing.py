"""Which files belong together: folders matched by relative name, and one picture's files read as a set."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from unmask.conventions import Mask, Pixels, to_pixels, to_signed
from unmask.errors import UnmaskError
from unmask.evaluation.catalog import FLAT_FILL, MASKED_INPUT, NOT_METHODS
from unmask.inpainters.flat import mean_colour
from unmask.io.files import comparable, find_images
from unmask.io.images import read_mask, read_pixels
from unmask.io.trained import name_folders


@dataclass(frozen=True)
class Folders:
    """What to score. `methods` and `pred_masks` are keyed by the name of the row."""

    methods: dict[str, Path]
    truth: Path | None = None
    masks: Path | None = None
    masked: Path | None = None
    pred_masks: dict[str, Path] = field(default_factory=dict)
    real: Path | None = None
    baselines: bool = True


@dataclass(frozen=True)
class Problem:
    name: str
    reason: str


@dataclass(frozen=True)
class Case:
    """One picture in every version, all of one size. A predicted mask that cannot be used is the reason why."""

    name: str
    rows: dict[str, Pixels]
    truth: Pixels | None
    hole: Mask | None
    predicted_holes: dict[str, Mask | str]


def name_methods(folders: Sequence[Path]) -> dict[str, Path]:
    return dict(zip(name_folders(folders, NOT_METHODS), folders, strict=True))


def flat_fill(pixels: Pixels, hole: Mask) -> Pixels:
    """`method=flat` on the whole picture."""
    colour = mean_colour(to_signed(torch.tensor(pixels[None])), torch.tensor(hole[None, None]).float())
    return np.where(hole[..., None], to_pixels(colour)[0], pixels)


class Cases:
    """The pictures that every folder has, so that all rows are scored on the same ones, and what was left out."""

    def __init__(self, folders: Folders) -> None:
        self.folders = folders
        required = [f for f in (folders.truth, *folders.methods.values(), folders.masks, folders.masked) if f]
        self._files = {
            folder: {comparable(name): path for name, path in find_images(folder).items()}
            for folder in (*required, *folders.pred_masks.values())
        }
        self.names: list[str] = []
        self.unmatched: list[Problem] = []
        for name in sorted({name for folder in required for name in self._files[folder]}):
            lacking = [str(folder) for folder in dict.fromkeys(required) if name not in self._files[folder]]
            if not lacking:
                self.names.append(name)
            elif name in self._files[required[0]]:
                self.unmatched.append(Problem(name, f"missing from {', '.join(lacking)}"))
            else:
                self.unmatched.append(Problem(name, f"extra: it is not in {required[0]}"))
        if not self.names:
            examples = "; ".join(f"{folder} has '{next(iter(self._files[folder]))}'" for folder in required)
            raise UnmaskError(f"no picture has the same relative name in every folder: {examples}")

    def read(self, name: str) -> Case:
        """Raises UnmaskError if a file is broken or differs in size."""
        folders, sizes = self.folders, dict[Path, tuple[int, ...]]()

        def read(folder: Path, is_mask: bool = False) -> np.ndarray:
            if name not in self._files[folder]:
                raise UnmaskError(f"missing from {folder}")
            path = self._files[folder][name]
            array = read_mask(path) if is_mask else read_pixels(path)
            sizes[path] = array.shape[:2]
            first, (height, width) = next(iter(sizes.items()))
            if sizes[path] != (height, width):
                raise UnmaskError(f"{path} is {array.shape[1]}x{array.shape[0]} but {first} is {width}x{height}")
            return array

        truth = read(folders.truth) if folders.truth else None
        rows = {method: read(folder) for method, folder in folders.methods.items()}
        hole = read(folders.masks, is_mask=True) if folders.masks else None
        if folders.baselines and folders.masked:
            rows[MASKED_INPUT] = read(folders.masked)
        if folders.baselines and hole is not None and (source := rows.get(MASKED_INPUT, truth)) is not None:
            rows[FLAT_FILL] = flat_fill(source, hole)
        predicted: dict[str, Mask | str] = {}
        for method, folder in folders.pred_masks.items():
            try:
                predicted[method] = read(folder, is_mask=True)
            except UnmaskError as error:
                predicted[method] = str(error)
        return Case(name, rows, truth, hole, predicted)
