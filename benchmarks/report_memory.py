"""Peak memory of `unmask report` as the number of pictures grows (Linux).

python benchmarks/report_memory.py data/pairs --counts 500 5000
"""

import argparse
import tempfile
from pathlib import Path

from measuring import link_photos, run_command

from unmask.io.files import find_images


def measure(pairs: Path, count: int, settings: list[str]) -> str:
    with tempfile.TemporaryDirectory() as root:
        for folder in ("clean", "masked", "masks"):
            link_photos(find_images(pairs / folder).values(), Path(root, folder), count)
        folders = [f"truth={root}/clean", f"pred={root}/masked", f"masks={root}/masks", f"output={root}/report"]
        seconds, memory = run_command("report", *folders, *settings)
    return f"| {count:,} | {memory:,.0f} | {seconds:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", type=Path, help="a folder with clean/, masked/ and masks/")
    parser.add_argument("--counts", type=int, nargs="+", default=[500, 5000])
    parser.add_argument("--settings", nargs="+", default=["metrics=[psnr,ssim,mae]"], help="passed to the report")
    args = parser.parse_args()
    print("| Pictures | Peak MiB | Seconds |\n|---|---|---|")
    for count in args.counts:
        print(measure(args.pairs, count, args.settings), flush=True)


if __name__ == "__main__":
    main()
