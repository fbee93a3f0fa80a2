"""Peak memory of `unmask report` as the number of pictures grows (Linux).

python benchmarks/report_memory.py data/pairs --counts 500 5000
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from unmask.files import find_images


def measure(pairs: Path, count: int, settings: list[str]) -> str:
    with tempfile.TemporaryDirectory() as root:
        for folder in ("clean", "masked", "masks"):
            Path(root, folder).mkdir()
            for number, path in enumerate(islice(cycle(find_images(pairs / folder).values()), count)):
                Path(root, folder, f"{number}{path.suffix}").symlink_to(path.resolve())
        folders = [f"truth={root}/clean", f"pred={root}/masked", f"masks={root}/masks", f"output={root}/report"]
        start = time.perf_counter()
        command = [sys.executable, "-m", "unmask", "report", *folders, *settings]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("the report failed")
    return f"| {count:,} | {usage.ru_maxrss / 1024:,.0f} | {time.perf_counter() - start:.1f} |"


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
