"""Quality and time of methods on `pairs`, by skin tone and head turn too, with a plot of one against the other.

    python benchmarks/methods_quality.py data/pairs outputs/quality gan coarse [--count 24]

Methods get the true masks; `gan:predicted` finds them itself. FID needs the package named in
report_inception_copy.py. With --count, only the first faces are used.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from measuring import link_photos, seconds
from report_inception_copy import copy_registered

from data_synth import head_turn
from unmask import Unmasker
from unmask.evaluation.summary import MethodFacts, Summary
from unmask.faces.finder import FaceAnalyser
from unmask.faces.skin import skin_tone
from unmask.io.files import find_images
from unmask.io.images import read_pixels
from unmask.jobs.report import ReportOptions, locate_folders, report_folders
from unmask.jobs.sample import unmask_folder
from unmask.reports.writers import write_csv

TONES = ((10, 28, 41), ("under 10", "10 to 28", "28 to 41", "over 41"))
TURNS = ((10, 25), ("under 10", "10 to 25", "over 25"))


def write_groups(clean: Path, table: Path) -> None:
    analyser, rows = FaceAnalyser(), []
    for name, path in find_images(clean).items():
        pixels = read_pixels(path)
        if found := analyser.main_faces([pixels])[0]:
            angles = skin_tone(pixels, found[1].landmarks), abs(head_turn(found[1].landmarks))
            groups = zip(angles, (TONES, TURNS), strict=True)
            rows.append([name, *(names[np.searchsorted(edges, angle)] for angle, (edges, names) in groups)])
    write_csv(table, ["name", "skin tone (ITA, degrees)", "head turn (degrees)"], rows)


def plot(summary: Summary, times: dict[str, float], path: Path) -> None:
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    panels = [x for x in (("lpips", "LPIPS-VGG"), ("fid", "FID")) if x[0] in summary.methods[next(iter(times))]]
    for number, (key, title) in enumerate(panels, 1):
        axes = figure.add_subplot(1, len(panels), number, xscale="log", xlabel="Seconds a face")
        axes.set_ylabel(f"{title} on {summary.n} faces (lower is better)")
        points = sorted((taken, summary.methods[name][key].mean, name) for name, taken in times.items())
        for (*point, name), following in zip(points, [*points[1:], points[-1]], strict=True):
            is_above = point[1] >= following[1]  # so that the labels of neighbours point away from each other
            axes.plot(*point, "o", color="#0072b2")
            axes.annotate(name, point, (0, 7 if is_above else -14), textcoords="offset points", ha="center", fontsize=9)
        axes.margins(0.1, 0.12)
        axes.grid(alpha=0.25)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--count", type=int)
    parser.add_argument("--metrics", nargs="+", default=["psnr", "ssim", "lpips", "fid"])
    args = parser.parse_args()
    count, times = args.count or len(find_images(args.pairs / "clean")), {}
    clean, masked, masks = (
        link_photos(find_images(args.pairs / name).values(), args.output / name, count)
        for name in ("clean", "masked", "masks")
    )
    write_groups(clean, args.output / "groups.csv")
    for name in args.methods:
        method, _, predicted = name.partition(":")
        job = (Unmasker.from_pretrained(method=method), masked, args.output / name, None if predicted else masks)
        times[name] = seconds(partial(unmask_folder, *job)) / count
        print(f"{name}: {1000 * times[name]:.0f} ms a face", flush=True)
    folders = locate_folders([args.output / name for name in times], clean, masks, baselines=False)
    with copy_registered() as weights:
        facts = MethodFacts(seconds_per_face=times)
        options = ReportOptions(args.metrics, args.output / "groups.csv", weights_dir=weights, facts=facts)
        summary = report_folders(folders, args.output / "report", options)
    plot(summary, times, args.output / "quality.png")
    print((args.output / "report/report.md").read_text())


if __name__ == "__main__":
    main()
