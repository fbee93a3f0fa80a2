"""How well the written masks cover real ones at any roll, and whether bare photos come back unchanged.

python benchmarks/sample_real_masks.py data [DETECTOR]
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from hydra.utils import instantiate
from PIL import Image

from unmask import Unmasker
from unmask.cli.compose import compose_config
from unmask.io.files import find_images
from unmask.io.images import read_mask, read_pixels
from unmask.recognition.people import read_people

ROLLS = (0, 60, 90, 180, 270)


def turned(picture: np.ndarray, degrees: int) -> np.ndarray:
    """Anticlockwise, on a black canvas that holds all of it."""
    resample = Image.Resampling.NEAREST if picture.dtype == bool else Image.Resampling.BICUBIC
    return np.array(Image.fromarray(picture).rotate(degrees, resample, expand=True))


def main(data: Path, detector: str = "own") -> None:
    unmasker, people = Unmasker.from_pretrained(method="flat"), read_people(data / "mfr2")  # any method has these masks
    unmasker.analyser.detector = instantiate(compose_config("detect", [f"detector={detector}"]).detector)
    photos, outlines = find_images(data / "mfr2"), find_images(data / "mfr2-masks")
    bare = [path for path, kind in zip(people.paths, people.mask_types, strict=True) if kind is None]
    for roll in ROLLS:
        covered, overlaps, outcomes = [], [], Counter()
        for name, path in outlines.items():
            labelled, result = turned(read_mask(path), roll), unmasker(turned(read_pixels(photos[name]), roll))
            covered.append((labelled & result.mask).sum() / labelled.sum())
            overlaps.append((labelled & result.mask).sum() / (labelled | result.mask).sum())
            outcomes.update(result.outcomes or ["no face"])
        counts = ", ".join(f"{np.sum(np.array(covered) >= x)} are {x:.0%} covered" for x in (0.9, 0.98))
        print(f"{roll} degrees: of {len(covered)} masks, {counts}; mean IoU {np.mean(overlaps):.3f}; {dict(outcomes)}")
        celeba = list(find_images(data / "celeba/val").values())[: 100 if roll else None]
        for title, paths in (("mfr2", bare), ("celeba/val", celeba)):
            changed = [x.name for x in paths if unmasker(turned(read_pixels(x), roll)).mask.any()]
            print(f"   bare {title} photos changed: {len(changed)} of {len(paths)}", *changed[:5])


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
