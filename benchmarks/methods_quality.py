"""Quality and time of methods on `pairs` with true masks, by `unmask sample` and `unmask report`.

    python benchmarks/methods_quality.py data/pairs outputs/quality gan coarse [--count 24]

FID needs the package named in report_inception_copy.py. With --count, only the first faces are used.
"""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path

from measuring import link_photos, seconds
from report_inception_copy import copy_registered

from unmask.cli import main as unmask
from unmask.files import find_images


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--count", type=int)
    parser.add_argument("--metrics", default="[psnr,ssim,lpips,fid]")
    args = parser.parse_args()
    count = args.count or len(find_images(args.pairs / "clean"))
    clean, masked, masks = (
        link_photos(find_images(args.pairs / name).values(), args.output / name, count)
        for name in ("clean", "masked", "masks")
    )
    unmask(["sample", f"input={masked}/0.png", f"method={args.methods[0]}", f"output={args.output}/warm-up"])
    for name in args.methods:
        command = ["sample", f"input={masked}", f"masks={masks}", f"method={name}", f"output={args.output}/{name}"]
        print(f"{name}: {1000 * seconds(partial(unmask, command)) / count:.0f} ms a face", flush=True)
    results = ",".join(str(args.output / name) for name in args.methods)
    with copy_registered() as weights:
        settings = [
            f"metrics={args.metrics}",
            "baselines=false",
            f"weights_dir={weights}",
            f"output={args.output}/report",
        ]
        unmask(["report", f"truth={clean}", f"masks={masks}", f"pred=[{results}]", *settings])


if __name__ == "__main__":
    main()
