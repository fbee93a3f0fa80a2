"""How real the fills look, scored on the square around each hole, since the rest of a picture hides blur.

    python benchmarks/realism.py data/hq/val data/hq/val-holes outputs/realism gan old=runs/old [--match profile]

A row is a method, or NAME=FOLDER for a generator's weights. Each gets the true holes. It writes sheet.png, with the
truth in the last column. FID needs the package named in report_inception_copy.py.

The figures are those of `unmask report crop=hole`, which docs/evaluating.md defines.
"""

import argparse
from pathlib import Path

import numpy as np
from report_inception_copy import copy_registered

from unmask import Unmasker
from unmask.evaluation.distances import frechet_distance
from unmask.evaluation.embeddings import InceptionFeatures
from unmask.evaluation.perceptual import Lpips
from unmask.evaluation.pixelwise import psnr
from unmask.evaluation.realism import edge_ratio, square
from unmask.io.files import find_images
from unmask.io.images import read_mask, read_pixels, write_png
from unmask.io.registry import fetch

SHOWN = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("faces", "holes", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("rows", nargs="+")
    parser.add_argument("--match", default="", help="only the faces whose names hold this")
    parser.add_argument("--no-fid", action="store_true")
    args = parser.parse_args()
    rows = {name: folder for name, _, folder in (row.partition("=") for row in args.rows)}
    unmaskers = [
        Unmasker.from_pretrained(x) if x else Unmasker.from_pretrained(method=name) for name, x in rows.items()
    ]
    faces, lpips, scores, squares = find_images(args.faces), Lpips(fetch("vgg16")), [], []
    for name, path in find_images(args.holes).items():
        if args.match in name:
            truth, hole = read_pixels(faces[name]), read_mask(path)
            results = [unmasker(truth, hole).photo.pixels for unmasker in unmaskers]
            distances = [x for x, _ in lpips([square(x, hole, 128) for x in results], square(truth, hole, 128), None)]
            edges = [edge_ratio(x, truth, hole) for x in results]
            scores.append([[psnr(x, truth, hole) for x in results], edges, distances])
            squares.append([square(x, hole, 256) for x in (*results, truth)])
    write_png(args.output / "sheet.png", np.vstack([np.hstack(x) for x in squares[:: -(-len(squares) // SHOWN)]]))
    fids = [np.nan] * len(rows)
    if not args.no_fid:
        with copy_registered() as folder:
            inception = InceptionFeatures(fetch("inception", folder))
        *found, real = np.stack([inception(x) for x in squares], 1)
        fids = [frechet_distance(x, real) for x in found]
    decibels, edges, distances = np.transpose(scores, (1, 0, 2))
    print(f"| N = {len(scores)} | Hole PSNR | Edge ratio | Crop LPIPS | Crop FID |\n|---|---|---|---|---|")
    for row in zip(rows, decibels.mean(0), np.median(edges, 0), distances.mean(0), fids, strict=True):
        print("| {} | {:.2f} | {:.3f} | {:.4f} | {:.1f} |".format(*row))


if __name__ == "__main__":
    main()
