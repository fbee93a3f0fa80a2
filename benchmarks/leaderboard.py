"""Train the baselines and our own recipe from scratch, each for the same CPU time, and score them in one report.

    python benchmarks/leaderboard.py data outputs/leaderboard [--minutes 15] [--jobs 12] [key=value ...]

Each recipe gets one thread and fits its schedule to that thread's time, so other load on the machine costs it no steps.
Repeat the command to go on after a stop. Any key=value goes to `unmask report`.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

from unmask import cli
from unmask.cli.mistakes import describe_mistake

BASELINES = ["context-encoder", "glcic", "gfc", "pconv", "gated", "edgeconnect", "rmnet", "mrgan", "lama"]
RECIPES = [*(f"small/{name}" for name in (*BASELINES, "gumf", "ganmasker")), "gan"]
# A run has only some hundreds of steps, and validating is on its clock.
SCHEDULE = ["trainer.warmup=20", "trainer.save_every=200", "trainer.validation_size=16", "trainer.keep=1"]
ONE_CORE = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1", "ACCELERATE_USE_CPU": "true"}


def train_on_cpu_time(settings: list[str]) -> int:
    with patch("unmask.training.loop.time", wraps=time, monotonic=time.process_time):
        return cli.main(["train", *settings])


def cache_faces(settings: list[str]) -> None:
    """Once, so that jobs side by side do not all cut out the same faces."""
    from unmask.cli.compose import compose_config
    from unmask.cli.train import build, plain

    config = plain(compose_config("train", settings))
    build(config["examples"], config["data"])


def train(run: Path, settings: list[str]) -> bool:
    log = run.parent / f"{run.name}.log"
    with log.open("a") as file:
        command = [sys.executable, __file__, "--train", *settings, f"output={run}", "resume=true"]
        status = subprocess.run(command, env=os.environ | ONE_CORE, stdout=file, stderr=file).returncode
    if status:
        print(f"{run.name} did not finish; see {log}", file=sys.stderr)
        return False
    last = [row for row in map(json.loads, (run / "metrics.jsonl").read_text().splitlines()) if "minutes" in row][-1]
    print(f"{run.name}: {last['step']:,} steps in {last['minutes']:.2f} CPU minutes", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds the three folders below")
    parser.add_argument("output", type=Path)
    parser.add_argument("report", nargs="*", metavar="key=value")
    parser.add_argument("--minutes", type=float, default=15, help="of one core, for each recipe")
    parser.add_argument("--jobs", type=int, default=1, help="recipes trained at once, each on a core")
    parser.add_argument("--recipes", type=lambda text: text.split(","), default=RECIPES, help="such as gan,small/lama")
    parser.add_argument("--faces", default="hq/train", help="to train on")
    parser.add_argument("--scored", default="hq/val", help="to score on")
    parser.add_argument("--holes", default="hq/val-holes", help="of the scored faces")
    parser.add_argument("--cache-dir", default="null", help="as data.cache_dir")
    parser.add_argument("--inception-copy", action="store_true", help="FID by report_inception_copy.py")
    args = parser.parse_intermixed_args()
    faces, scored, holes = (args.data / name for name in (args.faces, args.scored, args.holes))
    if missing := [folder for folder in (faces, scored, holes) if not folder.is_dir()]:
        parser.error(f"there is no folder {missing[0]}")
    common = [f"data.root={faces}", f"data.cache_dir={args.cache_dir}", f"trainer.minutes={args.minutes}", *SCHEDULE]
    runs = {args.output / "runs" / Path(name).name: [f"experiment={name}", *common] for name in args.recipes}
    if len(runs) < len(args.recipes):
        parser.error("two recipes have one name, and would share a row")
    try:
        for settings in runs.values():
            cache_faces(settings)
    except Exception as error:
        if mistake := describe_mistake(error, "train"):
            parser.error(mistake)
        raise
    (args.output / "runs").mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        if not all(list(pool.map(train, runs, runs.values()))):
            return 1
    copy = Path(__file__).with_name("report_inception_copy.py")
    command = [sys.executable, *([copy] if args.inception_copy else ["-m", "unmask", "report"])]
    rows = [f"faces={scored}", f"masks={holes}", f"methods=[{','.join(map(str, runs))}]", "crop=hole", *args.report]
    return subprocess.run([*command, *rows, f"output={args.output / 'report'}", "overwrite=true"]).returncode


if __name__ == "__main__":
    sys.exit(train_on_cpu_time(sys.argv[2:]) if sys.argv[1:2] == ["--train"] else main())
