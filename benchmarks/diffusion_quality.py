"""How sharp the samplers' faces are, and whether their draws show what is unknown.

    python benchmarks/diffusion_quality.py data/hq/val data/hq/val-holes outputs/diffusion diffusion --draws 4
    python benchmarks/diffusion_quality.py data/hq/val data/hq/val-holes outputs/slow repaint ddnm --every 4

A row is a method, with any settings as in diffusion,draft_noise=0. Each gets the true holes, and writes ROW.png, with
its draws and then the truth. The first draw is scored as in realism.py.

Spread ratio   in the hole, after a Gaussian of 2 px: the mean absolute difference between two draws, over that between
               a draw and the truth, each a mean over faces
r              Pearson's, over a hole's pixels and then averaged over faces: of the absolute error with the
               disagreement map, and after the slash with the distance from the hole's edge. The map shares a draw with
               the result's error, so the error of the draws' mean is the stricter test.
Seconds        the median for a photo and all of its draws, finding the face included
"""

import argparse
import time
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import yaml
from realism import SHOWN
from report_inception_copy import copy_registered

from unmask import Unmasker
from unmask.evaluation.distances import frechet_distance
from unmask.evaluation.embeddings import InceptionFeatures
from unmask.evaluation.pixelwise import psnr
from unmask.evaluation.realism import edge_ratio, square
from unmask.io.files import find_images
from unmask.io.images import read_mask, read_pixels, write_png
from unmask.io.registry import fetch

COLUMNS = ("Hole PSNR", "Edge ratio", "Crop FID", "Spread ratio", "r, result's error", "r, mean's error", "Seconds")


def distances(draws: list[np.ndarray], truth: np.ndarray, hole: np.ndarray) -> tuple[float, float]:
    """Between draws, and from a draw to the truth."""
    real, *drawn = (cv2.GaussianBlur(x.astype(np.float32), (0, 0), 2)[hole] for x in (truth, *draws))
    between = [np.abs(first - second).mean() for first, second in combinations(drawn, 2)]
    return float(np.mean(between)), float(np.abs(np.array(drawn) - real).mean())


def correlations(draws: list[np.ndarray], disagreement: np.ndarray, truth: np.ndarray, hole: np.ndarray) -> list[float]:
    depth = cv2.distanceTransform(hole.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    differences = np.array([x[hole] for x in draws], np.float32) - truth[hole]
    errors = (np.abs(x).mean(1) for x in (differences[0], differences.mean(0)))
    return [np.corrcoef(error, guide[hole])[0, 1] for error in errors for guide in (disagreement, depth)]


def load(row: str) -> Unmasker:
    method, *settings = row.split(",")
    options = {key: yaml.safe_load(value) for key, value in (setting.split("=") for setting in settings)}
    return Unmasker.from_pretrained(method=method, **options)


def measure(row: str, files: list[tuple[Path, Path]], count: int, inception, output: Path) -> str:
    unmasker, scores, squares, seconds = load(row), [], [], []
    count = count if unmasker.inpainter.is_random else 1
    for seed, (face, mask) in enumerate(files):
        truth, hole = read_pixels(face), read_mask(mask)
        start, result = time.perf_counter(), unmasker(truth, hole, seed, count)
        seconds.append(time.perf_counter() - start)
        draws, variety = [result.photo.pixels, *result.others], [np.nan] * 6
        if result.others:
            variety = [*distances(draws, truth, hole), *correlations(draws, result.disagreement, truth, hole)]
        scores.append([edge_ratio(draws[0], truth, hole), psnr(draws[0], truth, hole), *variety])
        squares.append([square(x, hole, 256) for x in (*draws, truth)])
    write_png(output / f"{row}.png", np.vstack([np.hstack(x) for x in squares[:: -(-len(squares) // SHOWN)]]))
    fid = frechet_distance(*np.stack([inception([x[0], x[-1]]) for x in squares], 1)) if inception else np.nan
    edges, (_, decibels, between, error, *r) = np.median(scores, 0)[0], np.mean(scores, 0)
    figures = (row, decibels, edges, fid, between / error, *r, np.median(seconds))
    return "| {} | {:.2f} | {:.3f} | {:.1f} | {:.3f} | {:.3f} / {:.3f} | {:.3f} / {:.3f} | {:.2f} |".format(*figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("faces", "holes", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("rows", nargs="+")
    parser.add_argument("--draws", type=int, default=2)
    parser.add_argument("--every", type=int, default=1, help="take one face in this many")
    parser.add_argument("--no-fid", action="store_true")
    args, inception = parser.parse_args(), None
    faces = find_images(args.faces)
    files = [(faces[name], path) for name, path in find_images(args.holes).items()][:: args.every]
    if not args.no_fid:
        with copy_registered() as folder:
            inception = InceptionFeatures(fetch("inception", folder))
    print(f"| N = {len(files)} | {' | '.join(COLUMNS)} |\n|{'---|' * (1 + len(COLUMNS))}")
    for row in args.rows:
        print(measure(row, files, args.draws, inception, args.output), flush=True)


if __name__ == "__main__":
    main()
