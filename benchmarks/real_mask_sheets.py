"""Sheets of 60 real masked faces of 100 px or more, taken at random, for judging by eye.

    python benchmarks/real_mask_sheets.py data outputs/sheets [WEIGHTS ...]

Each face is shown 240 px high: masked, then by the shipped generator, then by each of the other generators.
"""

import sys
from collections.abc import Iterator
from itertools import batched, islice
from pathlib import Path

import numpy as np

from unmask import Unmasker
from unmask.faces.frame import Frame
from unmask.io.files import find_images
from unmask.io.images import read_pixels, write_png
from unmask.pipeline import UNMASKED

COUNT, LEAST_SIZE, SIDE, A_SHEET = 60, 100, 300, 10


def strips(data: Path, unmaskers: list[Unmasker]) -> Iterator[np.ndarray]:
    paths = [path for name in ("masked", "mfr2") for path in find_images(data / name).values()]
    for index in np.random.default_rng(0).permutation(len(paths)):
        result = unmaskers[0](pixels := read_pixels(paths[index]))
        for face, outcome in zip(result.faces, result.outcomes, strict=True):
            if outcome == UNMASKED and face.size >= LEAST_SIZE:
                frame = Frame(Frame.of_detection(face).centre, 1.25 * face.size, 0)
                pictures = [pixels, result.photo.pixels, *(other(pixels).photo.pixels for other in unmaskers[1:])]
                yield np.hstack([frame.crop(x, SIDE, sharp=True) for x in pictures])
                break


if __name__ == "__main__":
    found = strips(Path(sys.argv[1]), [Unmasker.from_pretrained(x) for x in (None, *sys.argv[3:])])
    for number, sheet in enumerate(batched(islice(found, COUNT), A_SHEET, strict=True)):
        rows = [np.hstack(pair) for pair in batched(sheet, 2, strict=True)]
        write_png(Path(sys.argv[2], f"{number}.png"), np.vstack(rows))
