"""How well the written masks cover real ones, and whether bare photos come back unchanged.

python benchmarks/sample_real_masks.py data
"""

import sys
from pathlib import Path

import numpy as np

from unmask import Unmasker
from unmask.io.files import find_images
from unmask.io.images import read_mask
from unmask.recognition.people import read_people


def main(data: Path) -> None:
    unmasker, people = Unmasker.from_pretrained(), read_people(data / "mfr2")
    photos, covered, overlaps = find_images(data / "mfr2"), [], []
    for name, path in find_images(data / "mfr2-masks").items():
        labelled, written = read_mask(path), unmasker(photos[name]).mask
        covered.append((labelled & written).sum() / labelled.sum())
        overlaps.append((labelled & written).sum() / (labelled | written).sum())
    print(f"At least 98% covered: {np.sum(np.array(covered) >= 0.98)} of {len(covered)}; least {min(covered):.3f}")
    print(f"Mean IoU: {np.mean(overlaps):.3f}")
    bare = [path for path, kind in zip(people.paths, people.mask_types, strict=True) if kind is None]
    for title, paths in (("mfr2", bare), ("celeba/val", find_images(data / "celeba/val").values())):
        print(f"Bare {title} photos unchanged: {sum(not unmasker(x).mask.any() for x in paths)} of {len(paths)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
