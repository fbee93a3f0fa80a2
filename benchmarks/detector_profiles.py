"""Whether profiles are found and called bare, and sheets of the masks that `unmask synth` draws on them.

python benchmarks/detector_profiles.py data/london outputs/profiles
"""

import sys
from itertools import batched
from pathlib import Path

import numpy as np

from unmask.conventions import seed_of
from unmask.devices import Runtime
from unmask.faces.face import WITHOUT_MASK, main_face
from unmask.faces.finder import FaceAnalyser
from unmask.faces.frame import Frame
from unmask.io.files import find_images
from unmask.io.images import read_pixels, write_png
from unmask.jobs.synth import MIN_FACE, default_analyser, draw_masks
from unmask.jobs.wardrobe import Wardrobe

SIDE, COLUMNS, ROWS = 220, 7, 4


def main(london: Path, output: Path) -> None:
    profiles = {name: read_pixels(path) for name, path in find_images(london).items() if name.endswith("profile")}
    finder, for_synth, bare, tiles = FaceAnalyser(), default_analyser(Runtime()), 0, []
    for name, pixels in profiles.items():
        (faces,) = finder.find([pixels])
        face = main_face(faces, pixels) if faces else None
        bare += face is not None and face.size > len(pixels) / 5 and face.label == WITHOUT_MASK
        masked = draw_masks(
            pixels, for_synth.survey([pixels], MIN_FACE)[0], seed_of(0, name), Wardrobe.of(wear="proper")
        ).masked
        tiles.append(Frame(len(pixels) * np.array([0.5, 0.55]), 0.9 * len(pixels), 0).crop(masked, SIDE))
    print(f"Found and called bare: {bare} of {len(profiles)}")
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
    for number, rows in enumerate(batched(map(np.hstack, batched(tiles, COLUMNS, strict=True)), ROWS, strict=False)):
        write_png(output / f"{number}.png", np.vstack(rows))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
