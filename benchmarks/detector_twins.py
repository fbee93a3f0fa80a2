"""Print the training photos that are copies of a held-out scene, so that they can be removed before training.

python benchmarks/detector_twins.py data/scenes data/masked
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from unmask.annotations import held_out, read_labels
from unmask.io.files import find_images
from unmask.io.images import read_pixels

SAME_PHOTO = 0.9  # correlation of 16 px thumbnails; different photos stay under it


def thumbnails(paths: list[Path]) -> np.ndarray:
    small = np.array(
        [cv2.resize(read_pixels(x).mean(2), (16, 16), interpolation=cv2.INTER_AREA).ravel() for x in paths]
    )
    small -= small.mean(1, keepdims=True)
    return small / np.linalg.norm(small, axis=1, keepdims=True).clip(1e-9)


def main(scenes: Path, *others: Path) -> None:
    training, measured = ([photo.path for photo in side] for side in held_out(read_labels(scenes)))
    training += [path for folder in others for path in find_images(folder).values()]
    for index in np.flatnonzero((thumbnails(training) @ thumbnails(measured).T).max(1) > SAME_PHOTO):
        print(training[index])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
