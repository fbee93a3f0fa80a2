"""Time every command and the Python API, on one photo and on thousands, at 160 px and at 24 megapixels; then the peers.

    make benchmark DATA=data        # or: python benchmarks/speed.py data [--only commands sample_speed ...]

The inputs are made from `lfw`, which no speed was tuned on. Each command runs in a new process, so its time includes
start-up. The other scripts say what they need; one that cannot run is named, and the rest go on.
"""

import argparse
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from measuring import run_command, seconds
from PIL import Image

from unmask.io.files import find_images

FEW, MANY = 200, 2000
BESIDE_PEERS = {
    "sample_speed": ["{}/pairs/masked"],
    "synth_speed": ["{}/lfw"],
    "detector_comparison": ["{}"],
    "diffusion_peers": ["{}/pairs"],
    "report_speed": ["{}/pairs", "--count", "16"],
    "training_speed": ["{}/celeba/train"],
}
API = """
import sys, pathlib
from unmask import Unmasker
unmasker, paths = Unmasker.from_pretrained(), sorted(pathlib.Path(sys.argv[1]).rglob("*.png"))
for path in paths:
    unmasker(path).image
"""


def python(*arguments: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    return seconds(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL))


def make_inputs(lfw: Path, scratch: Path) -> dict[str, Path]:
    """Trees of bare faces with a folder for each person. Every file differs, so that no cache can help."""
    photos, inputs = list(find_images(lfw).values()), {}
    for count in (1, FEW, MANY):
        inputs[f"{count:,} at 160 px"] = folder = scratch / f"bare-{count}"
        for number, path in enumerate(islice(cycle(photos), count)):
            margin = 20 + number // len(photos)
            face = Image.open(path).convert("RGB").resize((160, 160), box=(margin, margin, 230, 230))
            (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
            face.save(folder / path.parent.name / f"{number}.jpg", quality=92)
    inputs["1 at 24 megapixels"] = scratch / "large"
    large = Image.open(photos[1]).convert("RGB").resize((6000, 4000), box=(0, 42, 250, 208))
    (scratch / "large").mkdir()
    large.save(scratch / "large/0.jpg", quality=92)
    return inputs


def time_ui(output: Path) -> float:
    """Until it takes connections."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start, options = time.perf_counter(), [f"port={port}", "browser=false", f"output={output}"]
    with subprocess.Popen([sys.executable, "-m", "unmask", "ui", *options], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    taken = time.perf_counter() - start
                    process.terminate()
                    return taken
            time.sleep(0.05)
    sys.exit("unmask ui failed")


def time_commands(data: Path, scratch: Path) -> None:
    def row(title: str, size: str, job: Callable[[], tuple[float, float]]) -> None:
        print("| {} | {} | {:.1f} | {:,.0f} |".format(title, size, *job()), flush=True)

    inputs = make_inputs(data / "lfw", scratch)
    python("-c", "import unmask.pipeline")  # so that no row pays for a cold disk
    print(f"Importing torch: {python('-c', 'import torch'):.2f} s; --help: {python('-m', 'unmask', '--help'):.2f} s")
    print("| Command | Photos | Seconds | Peak MiB |\n|---|---|---|---|")
    for size, bare in inputs.items():
        out = partial(Path, scratch, "out", bare.name)
        masked, cache = out("synth", "masked"), out("cache")
        commands = {
            "synth": [f"input={bare}"],
            "sample": [f"input={masked}"],
            "detect": [f"input={masked}"],
            "report": [f"truth={out('synth', 'clean')}", f"pred={out('sample')}", "metrics=[psnr,ssim,mae]"],
        }
        if not size.startswith("1 "):  # these need a set
            commands["fit_niqe"] = [f"data.root={bare}", "data.limit=null"]
            commands["gain"] = [f"data.root={bare}", "methods=[gan]", f"cache_dir={cache}"]
            commands["train"] = [
                "experiment=coarse",
                f"data.root={bare}",
                f"data.cache_dir={cache}",
                "trainer.steps=10",
            ]
        if size.startswith(f"{FEW} "):
            teacher = [f"data.root={bare}", f"data.cache_dir={cache}", "teacher.examples=64", "detector=own"]
            commands["label"] = [f"input={masked}", *teacher]
        for name, arguments in commands.items():
            row(f"`{name}`", size, partial(run_command, name, *arguments, f"output={out(name)}"))
        if not size.startswith(f"{MANY:,}"):
            arguments = [f"input={masked}", "method=diffusion", f"output={out('diffusion')}"]
            row("`sample method=diffusion`", size, partial(run_command, "sample", *arguments))
        print(f"| `Unmasker`, one call a photo | {size} | {python('-c', API, masked):.1f} | |", flush=True)
    row("`demo`", "", partial(run_command, "demo", f"output={scratch}/demo"))
    print(f"| `ui`, until it answers | | {time_ui(scratch / 'ui'):.1f} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=["commands", *BESIDE_PEERS], default=["commands", *BESIDE_PEERS])
    args = parser.parse_args()
    for name in args.only:
        print(f"\n## {name}", flush=True)
        if name == "commands":
            with tempfile.TemporaryDirectory() as scratch:
                time_commands(args.data, Path(scratch))
            continue
        arguments = [argument.format(args.data) for argument in BESIDE_PEERS[name]]
        if subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments]).returncode:
            print(f"{name}.py could not run")


if __name__ == "__main__":
    main()
