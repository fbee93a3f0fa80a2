"""Scoring four methods: `unmask report`'s scorer against a plain loop over the same libraries.

    python benchmarks/report_speed.py data/pairs --weights-dir ../shared/weights [--fid]

Both sides load their networks once, read the files, and give PSNR, SSIM, MAE and LPIPS (whole and hole) and
BRISQUE; ours also bootstraps its intervals. --fid needs the package named in report_inception_copy.py.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import piq
import torch
from report_inception_copy import copy_registered
from torchmetrics.functional.image import peak_signal_noise_ratio, structural_similarity_index_measure
from torchmetrics.image.fid import FrechetInceptionDistance

from unmask.evaluation.brisque import Brisque
from unmask.evaluation.pairing import Cases, Folders
from unmask.evaluation.perceptual import load_lpips
from unmask.evaluation.quality import score_cases
from unmask.io import registry
from unmask.io.files import find_images
from unmask.io.images import read_mask, read_pixels, write_png

BLURS = {"blur1": 1, "blur2": 2, "blur4": 4, "blur8": 8}


def make_folders(pairs: Path, count: int, root: Path) -> Folders:
    for name, path in list(find_images(pairs / "clean").items())[:count]:
        truth, hole = read_pixels(path), read_mask(pairs / "masks" / f"{name}.png")
        pictures = {m: np.where(hole[..., None], cv2.GaussianBlur(truth, (0, 0), s), truth) for m, s in BLURS.items()}
        for folder, picture in (pictures | {"truth": truth, "masks": hole}).items():
            write_png(root / folder / f"{name}.png", picture)
    return Folders({method: root / method for method in BLURS}, root / "truth", root / "masks", baselines=False)


@torch.no_grad()
def plain_loop(root: Path, weights_dir: Path | None, with_fid: bool) -> dict[str, dict[str, float]]:
    lpips = load_lpips(registry.fetch("vgg16", weights_dir))
    lpips.spatial = True  # one pass gives both values
    svr = Brisque(registry.fetch("brisque", weights_dir))
    inception = str(registry.fetch("inception", weights_dir)) if with_fid else None
    fid = FrechetInceptionDistance(feature_extractor_weights_path=inception, antialias=False) if inception else None
    means = {}
    for method in BLURS:
        values = defaultdict(list)
        for name in find_images(root / "truth"):
            result, truth = (torch.tensor(read_pixels(root / f / f"{name}.png")) for f in (method, "truth"))
            a, b = (picture.permute(2, 0, 1)[None].float() for picture in (result, truth))
            hole = torch.tensor(read_mask(root / "masks" / f"{name}.png"))
            ssim = structural_similarity_index_measure(a, b, data_range=255.0, return_full_image=True)[1]
            distance = lpips(a / 127.5 - 1, b / 127.5 - 1)
            for prefix, region in (("", torch.ones_like(hole)), ("hole_", hole)):
                x, y = a[..., region], b[..., region]
                values[prefix + "psnr"].append(peak_signal_noise_ratio(x, y, data_range=255.0))
                values[prefix + "mae"].append((x - y).abs().mean())
                values[prefix + "ssim"].append(ssim[..., 5:-5, 5:-5][..., region[5:-5, 5:-5]].mean())
                values[prefix + "lpips"].append(distance[..., region].mean())
            with patch.dict(piq.brisque.__globals__, load_url=lambda *_, **__: (svr.coefficients, svr.vectors.float())):
                values["brisque"].append(piq.brisque(a, data_range=255))
            if fid:
                fid.update(a.byte(), real=False)
                fid.update(b.byte(), real=True)
        means[method] = {key: torch.stack(scores).mean().item() for key, scores in values.items()}
        if fid:
            means[method]["fid"] = fid.compute().item()
            fid.reset()
    return means


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", type=Path, help="a folder with clean/ and masks/")
    parser.add_argument("--weights-dir", type=Path)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--fid", action="store_true")
    args = parser.parse_args()
    metrics = ["psnr", "ssim", "mae", "lpips", "brisque"] + ["fid"] * args.fid
    weights = copy_registered(args.weights_dir) if args.fid else nullcontext(args.weights_dir)
    with tempfile.TemporaryDirectory() as root, weights as weights_dir:
        folders = make_folders(args.pairs, args.count, Path(root))
        start = time.perf_counter()
        quality = score_cases(Cases(folders), metrics, weights_dir, device="cpu")
        middle = time.perf_counter()
        plain = plain_loop(Path(root), weights_dir, args.fid)
        ours, theirs = middle - start, time.perf_counter() - middle
    print(f"N = {len(quality.names)}, {torch.get_num_threads()} threads, {', '.join(metrics)}")
    print(f"unmask {ours:.1f} s, plain loop {theirs:.1f} s: {theirs / ours:.2f}x")
    gaps = {key: max(abs(quality.estimates[m][key].mean - plain[m][key]) for m in BLURS) for key in plain["blur1"]}
    print("largest gap between the means:", ", ".join(f"{key} {gap:.0e}" for key, gap in gaps.items()))


if __name__ == "__main__":
    main()
