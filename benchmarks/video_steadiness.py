"""Clips against the same frames run as photos: flicker, edges, speed and memory.

    python benchmarks/video_steadiness.py data/clips outputs/video [flicker] [speed] [memory]

The folder holds clips of bare faces, which get the masks of `unmask synth wear=proper`.

flicker  as drawn, and with Gaussian noise of 4 grey levels. Clips are scored as decoded from the written file, photos
         from their PNGs. It writes NAME-strip.png: consecutive frames as photos (above) and as a clip (below).
speed    files in to files out, on the first noisy clip scaled to 640x480 and to 1080p
memory   the peak of `unmask sample` on that clip, and on it played forwards and backwards for `--minutes`
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, median

import cv2
import numpy as np

from unmask import Unmasker
from unmask.cli import keep_freed_memory
from unmask.evaluation.flicker import Flicker
from unmask.evaluation.realism import edge_ratio, square
from unmask.io.files import find_images, find_media
from unmask.io.images import read_pixels, write_png
from unmask.io.mp4 import write_part
from unmask.io.video import VideoReader
from unmask.io.yuv import YuvFrame
from unmask.jobs.runs import RunOptions
from unmask.jobs.sample import unmask_folder
from unmask.jobs.synth import synthesize_folder
from unmask.jobs.wardrobe import Wardrobe

NOISE = 4
SIZES = ((640, 480), (1920, 1080))


def read(path: Path) -> list[YuvFrame]:
    return list(VideoReader(path).yuv_frames())


def write(path: Path, frames: Iterable[YuvFrame], like: Path) -> Path:
    source = VideoReader(like)
    with write_part(path, source) as add:
        for number, frame in enumerate(frames):
            add(replace(frame, seconds=float(number / source.rate)))
    return path


def noisy(frames: list[YuvFrame]) -> list[YuvFrame]:
    rng, everywhere = np.random.default_rng(0), np.ones(frames[0].shape, bool)
    grainy = ((x.pixels + rng.normal(0, NOISE, x.pixels.shape)).round().clip(0, 255).astype(np.uint8) for x in frames)
    return [frame.edited(pixels, everywhere) for frame, pixels in zip(frames, grainy, strict=True)]


def scaled(frame: YuvFrame, width: int, height: int) -> YuvFrame:
    """To the height, with its edges carried on to the sides."""
    planes, inner = [], round(frame.shape[1] * height / frame.shape[0] / 4) * 4
    for plane, step in zip(frame.planes, (1, 2, 2), strict=True):
        plane = cv2.resize(plane, (min(inner, width) // step, height // step), interpolation=cv2.INTER_CUBIC)
        planes.append(np.pad(plane, ((0, 0), (max(width - inner, 0) // 2 // step,) * 2), "edge"))
    return replace(frame, planes=tuple(planes))


def both_ways(unmasker: Unmasker, clip: Path, photos: int | None = None) -> np.ndarray:
    """Frames a second: a row for the clip and one for its frames as photos; by the clock, and of CPU time."""
    folder, frames, rates = clip.with_suffix(""), read(clip), []
    for number, frame in enumerate(frames[:photos]):
        write_png(folder / f"frames/{number:05}.png", frame.pixels)
    for source, name, count in ((clip, "clip", len(frames)), (folder / "frames", "photos", len(frames[:photos]))):
        start = np.array([time.perf_counter(), time.process_time()])
        unmask_folder(unmasker, source, folder / name, options=RunOptions(overwrite=True))
        rates.append(count / ((time.perf_counter(), time.process_time()) - start))
    return np.array(rates)


def score(frames: list[np.ndarray], truths: list[YuvFrame], holes: list[np.ndarray]) -> tuple[float, float]:
    flickers = [x for x in map(Flicker(), frames, holes, strict=True) if x is not None]
    return fmean(flickers), median(map(edge_ratio, frames, (x.pixels for x in truths), holes, strict=True))


def steadiness(unmasker: Unmasker, pairs: Path, output: Path) -> None:
    print("| Clip | Flicker | as photos | Ratio | Edge ratio | as photos | Ratio | Speed-up, CPU | PSNR outside |")
    print("|---" * 9 + "|")
    for kind in ("drawn", "noisy"):
        rows = []
        for name, path in find_media(pairs / "videos")[1].items():
            frames, truths = read(path), read(pairs / f"clean/{name}.mp4")
            holes = [x.mask for x in read(pairs / f"masks/{name}.mp4")]
            clip = write(output / f"{name}-{kind}.mp4", noisy(frames) if kind == "noisy" else frames, path)
            rates, folder = both_ways(unmasker, clip), clip.with_suffix("")
            results, changed = (read(folder / f"clip/{part}/{clip.name}") for part in ("videos", "masks"))
            steady = [x.pixels for x in results]
            alone = [read_pixels(x) for x in find_images(folder / "photos/images").values()]
            (flicker, edges), (flicker_alone, edges_alone) = (score(x, truths, holes) for x in (steady, alone))
            outside = zip(read(clip), results, changed, strict=True)
            error = fmean(np.mean((a.planes[0] - b.planes[0].astype(float))[~c.mask] ** 2) for a, b, c in outside)
            row = [flicker, flicker_alone, flicker / flicker_alone, edges, edges_alone, edges / edges_alone]
            rows.append([*row, rates[0, 1] / rates[1, 1], 10 * np.log10(255**2 / error)])
            print(f"| {name}, {kind} |", *(f"{x:.2f} |" for x in rows[-1]), flush=True)
            strips = [np.hstack([square(x, holes[30], 128) for x in way[26:36]]) for way in (alone, steady)]
            write_png(output / f"{clip.stem}-strip.png", np.vstack(strips))
        print(f"| mean, {kind} |", *(f"{x:.2f} |" for x in np.mean(rows, 0)))


def peak_memory(*arguments: str) -> float:
    """By way of a small process, since on Linux a child's peak starts at its parent's."""
    code = "import sys; sys.path.append(sys.argv[1]); import measuring as m; print(m.run_command(*sys.argv[2:])[1])"
    return float(subprocess.check_output([sys.executable, "-c", code, str(Path(__file__).parent), *arguments]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("clips", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("parts", nargs="*", choices=["flicker", "speed", "memory"])
    parser.add_argument("--photos", type=int, help="time only so many of the frames as photos")
    parser.add_argument("--minutes", type=float, default=5)
    args = parser.parse_args()
    parts, pairs = args.parts or ["flicker", "speed", "memory"], args.output / "pairs"
    keep_freed_memory()
    synthesize_folder(args.clips, pairs, wardrobe=Wardrobe.of(wear="proper"), options=RunOptions(resume=True))
    unmasker, first = Unmasker.from_pretrained(), next(iter(find_media(pairs / "videos")[1].values()))
    frames = noisy(read(first))
    unmasker(frames[0].pixels)  # so that neither way pays for starting up
    if "flicker" in parts:
        steadiness(unmasker, pairs, args.output)
    for size in SIZES if "speed" in parts else ():
        clip = write(args.output / f"{size[1]}.mp4", (scaled(x, *size) for x in frames), first)
        for clock, (steady, alone) in zip(("clock", "CPU"), both_ways(unmasker, clip, args.photos).T, strict=True):
            print(f"{size}, {clock}: {steady:.2f} frames a second, {alone:.2f} as photos, {steady / alone:.1f}x")
    for count in (len(frames), round(60 * args.minutes / frames[0].duration)) if "memory" in parts else ():
        clip = write(args.output / "long.mp4", islice(cycle(frames + frames[::-1]), count), first)
        peak = peak_memory("sample", f"input={clip}", f"output={args.output / 'long'}", "overwrite=true")
        print(f"{count * frames[0].duration:.0f} s: {peak:.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
