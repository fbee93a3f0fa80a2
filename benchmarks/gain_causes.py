"""Why a fill hurts recognition on worn masks: growth over real skin, alignment that moves, or the fill itself.

    python benchmarks/gain_causes.py data/lfw-train --edgeface FILE [--people 150] [--methods gan identity]

Each row changes one thing. Masks are drawn, so the mask's true outline and the bare photo's alignment are known. Choose
by it only on training people. To see whether real masks agree, name a set that has them, and their outlines:

    python benchmarks/gain_causes.py data/mfr2 --outlines data/mfr2-masks --edgeface FILE

d' is the gap between the genuine and the impostor scores, in standard deviations; it is less noisy than an error rate.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_synth import draw_mask
from unmask.evaluation.verification import Comparisons, gains
from unmask.faces.detector import Detector
from unmask.faces.finder import FaceAnalyser
from unmask.inpainters import load_inpainter
from unmask.io.files import find_images
from unmask.io.images import read_mask, read_pixels
from unmask.pipeline import Unmasker
from unmask.recognition.people import read_people
from unmask.recognition.protocols import fused
from unmask.recognition.recognizers import dlib, edgeface

PHOTOS = 3  # of each person


def locate(analyser, pixels):
    (found,) = analyser.main_faces([pixels])
    return found[1].landmarks if found else None


def probes(masked, outline, true, analyser, unmaskers):
    """Each row's picture and the landmarks that align it. A real mask has no `true` landmarks."""
    guessed = locate(analyser, masked)
    rows = {"masked": (masked, guessed)} | ({} if true is None else {"masked, true alignment": (masked, true)})
    for name, (grown, tight) in unmaskers.items():
        filled = grown(masked).photo.pixels
        rows |= {
            f"{name}: aligned on the fill": (filled, locate(analyser, filled)),
            f"{name}: aligned on the masked photo": (filled, guessed),
            f"{name}: the same, with grow=0": (tight(masked).photo.pixels, guessed),
            f"{name}: the same, with all real skin put back": (np.where(outline[..., None], filled, masked), guessed),
        }
        rows |= {} if true is None else {f"{name}: true alignment": (filled, true)}
    return rows


def views(path, outline, seed, analyser, unmaskers, draw):
    pixels = read_pixels(path)
    if outline:
        return probes(pixels, read_mask(outline), None, analyser, unmaskers)
    rows = {"bare": (pixels, true := locate(analyser, pixels))}
    if draw and true is not None:
        drawn = draw_mask(pixels, true, np.random.default_rng(seed), wear="proper")
        rows |= probes(drawn.pixels, drawn.solid, true, analyser, unmaskers)
    return rows


def table(embeddings, person):
    """A row's embedding is NaN for the photos that it does not apply to."""
    references, is_probe = embeddings.pop("bare"), ~np.isnan(embeddings["masked"][:, 0])
    for name in [name for name in embeddings if name.endswith("on the fill")]:
        embeddings[f"{name.partition(':')[0]} + masked"] = fused(embeddings[name], embeddings["masked"])
    first, second = np.nonzero(~np.isnan(references[:, :1]) & is_probe & ~np.eye(len(person), dtype=bool))
    genuine = person[first] == person[second]
    kept = genuine | (np.random.default_rng(0).random(len(first)) < 20_000 / len(first))
    first, second, genuine = first[kept], second[kept], genuine[kept]
    rows = {name: Comparisons((references @ x.T)[first, second], genuine) for name, x in embeddings.items()}
    gained = gains(rows, "masked", person[np.c_[first, second]], lambda curve: curve.fnmr_at(0.01))
    print(f"{genuine.sum()} genuine and {(~genuine).sum()} impostor pairs\n")
    print("| Probe | FNMR at 1% FMR | Gain | d' |\n|---|---|---|---|")
    for name, row in rows.items():
        same, other = row.scores[genuine], row.scores[~genuine]
        separation = (same.mean() - other.mean()) / np.sqrt((same.var() + other.var()) / 2)
        interval = name in gained and gained[name].interval
        gain = "[{:+.1f}, {:+.1f}]".format(*np.multiply(interval, 100)) if interval else ""
        print(f"| {name} | {100 * row.curve().fnmr_at(0.01):.1f} | {gain} | {separation:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("--edgeface", help="its weights; by default the hub's")
    parser.add_argument("--people", type=int, default=150)
    parser.add_argument("--methods", nargs="*", default=["gan", "identity"])
    parser.add_argument("--outlines", type=Path, help="of the real masks, in a set with a label file")
    arguments = parser.parse_args()
    photos, folders = find_images(arguments.root), defaultdict(list)
    outlines = find_images(arguments.outlines) if arguments.outlines else {}
    if outlines:  # a masked photo with no outline must not pass for a bare reference
        labelled = read_people(arguments.root)
        kinds = dict(zip(labelled.names, labelled.mask_types, strict=True))
        photos = {name: path for name, path in photos.items() if bool(kinds[name]) == (name in outlines)}
    for name, path in photos.items():
        folders[path.parent].append(name)
    people = list(folders.values()) if outlines else [x[:PHOTOS] for x in folders.values() if len(x) >= PHOTOS]
    chosen = [(number, name) for number, names in enumerate(people[: arguments.people]) for name in names]
    analyser = FaceAnalyser(Detector(smallest_face=64))  # portraits need no finer search
    unmaskers = {x: [Unmasker(load_inpainter(x), analyser, grow) for grow in (None, 0)] for x in arguments.methods}
    recognizers, person = [dlib(), edgeface(arguments.edgeface)], np.array([number for number, _ in chosen])
    found = [defaultdict(lambda width=x.width: np.full((len(chosen), width), np.nan)) for x in recognizers]
    for index, (_, name) in enumerate(tqdm(chosen, disable=None)):
        rows = views(photos[name], outlines.get(name), index, analyser, unmaskers, not outlines)
        if any(points is None for _, points in rows.values()):  # every row leaves out a photo that any row misses
            continue
        for recognizer, embeddings in zip(recognizers, found, strict=True):
            for row, vector in zip(rows, recognizer([recognizer.chip(*x) for x in rows.values()]), strict=True):
                embeddings[row][index] = vector
    for recognizer, embeddings in zip(recognizers, found, strict=True):
        print(f"\n{recognizer.name}: ", end="")
        table(dict(embeddings), person)


if __name__ == "__main__":
    main()
