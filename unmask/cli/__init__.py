"""The `unmask` command, and the only code that knows Hydra.

A command is a line in COMMANDS, `conf/NAME.yaml`, and `run(cfg) -> exit status or None` in `unmask/cli/NAME.py`.
Imports are late so that `--help` and mistakes in the settings are answered before torch loads.
"""

import argparse
import ctypes
import importlib
import io
import os
import platform
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from unmask.conventions import DISCLAIMER
from unmask.io.files import CONFIG_DIR

COMMANDS = {
    "demo": "mask a public-domain portrait, unmask it and score the result",
    "sample": "remove the masks from photos and videos",
    "ui": "try methods on a photo in the browser, and correct its mask with a brush",
    "synth": "draw masks on bare faces, to make pairs",
    "train": "train a model",
    "detect": "find faces and say which wear a mask",
    "label": "label real photos of masks with a teacher model",
    "report": "score folders of results and write a report",
    "gain": "measure whether unmasking helps a face recogniser",
    "fit_detector": "fit a classical baseline for detect on your own labels",
    "fit_niqe": "fit the Face-NIQE metric on your own faces",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line. The status is the command's own, 2 after a user's mistake and 130 after Ctrl-C."""
    argv = sys.argv[1:] if argv is None else list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name the terminal cannot show must not end the run
    command = _top_parser().parse_args(argv[:1] or ["--help"]).command
    options = _command_parser(command).parse_intermixed_args(argv[1:])

    from unmask.cli.mistakes import describe_mistake

    try:
        return _run(command, options)
    except KeyboardInterrupt:
        print(f"unmask {command}: interrupted", file=sys.stderr)
        return 130
    except Exception as error:
        mistake = describe_mistake(error, command)
        if mistake is None or os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        print(f"unmask {command}: {mistake}", file=sys.stderr)
        return 2


def _run(command: str, options: argparse.Namespace) -> int:
    from omegaconf import OmegaConf

    from unmask.cli.compose import assign_outputs, compose_jobs, require_values

    jobs = compose_jobs(command, options.overrides, options.multirun, options.config_dir)
    if options.cfg:
        print("---\n".join(OmegaConf.to_yaml(job.cfg) for job in jobs), end="")
        return 0
    require_values(jobs)
    keep_freed_memory()
    run = importlib.import_module(f"unmask.cli.{command}").run
    status = 0
    with assign_outputs(command, jobs, options.multirun):
        for number, job in enumerate(jobs):
            if options.multirun:
                print(f"job {number}: {job.description}", file=sys.stderr)
            status = max(status, run(job if command == "train" else job.cfg) or 0)  # resuming asks what was typed
    return status


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting it in again takes a tenth of a CPU run or more."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, libc = -1, -3, ctypes.CDLL(None)  # mallopt(3)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 512 << 20)


def _top_parser() -> argparse.ArgumentParser:
    table = "\n".join(f"  {name:14}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="unmask",
        usage="unmask COMMAND [key=value ...]",
        description=f"Remove face masks from photos.\n{DISCLAIMER}\n\ncommands:\n{table}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="`unmask COMMAND --help` lists its keys")
    return parser


def _command_parser(command: str) -> argparse.ArgumentParser:
    settings = (CONFIG_DIR / f"{command}.yaml").read_text(encoding="utf-8")
    groups = [
        f"  {group.name}: {', '.join(sorted(option.stem for option in group.glob('*.yaml')))}\n"
        for group in sorted(CONFIG_DIR.iterdir())
        if group.is_dir() and re.search(rf"^(  - {group.name}|{group.name}s):", settings, re.MULTILINE)
    ]
    choices = f"\nchoices:\n{''.join(groups)}" if groups else ""
    parser = argparse.ArgumentParser(
        prog=f"unmask {command}",
        description=f"{COMMANDS[command].capitalize()}.",
        epilog=f"keys and their defaults (??? is required):\n\n{settings}{choices}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", default=[], metavar="key=value", help="paths are read as typed")
    parser.add_argument("-m", "--multirun", action="store_true", help="one job for each combination of key=a,b")
    parser.add_argument("-cd", "--config-dir", type=Path, metavar="DIR", help="a folder of your own config groups")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print the settings instead of running")
    return parser
