"""Which files are ours in a folder that has no ledger: a saved model, or a run of 0.3.0.

Such a folder is known by its description, and only the names which that description implies are taken.
"""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unmask.io.results import RESULTS, read_records

_REPORT = ("report.html", "report.md", "report.tex", "report.json")
_PER_PHOTO = {
    "sample": ("images/{}.png", "masks/{}.png", "previews/{}.jpg", "disagreement/{}.png"),
    "synth": ("clean/{}.png", "masked/{}.png", "masks/{}.png"),
    "detect": ("images/{}.jpg",),
}
_PRIOR = (
    "unet/diffusion_pytorch_model.safetensors",
    "unet/config.json",
    "scheduler/scheduler_config.json",
    "model_index.json",
    "unmask.json",
)
_BUNDLED = ("inpainter", "generator", "detail", "detector", "segmenter")
_COMMANDS = ("report", "gain", "label", "fit_niqe", "demo")
MARKERS = frozenset({"run.json", "config.yaml", *(f".{command}.json" for command in _COMMANDS)})


def unrecorded_runs(folder: Path) -> dict[str, list[Path]]:
    """The files of each command that 0.3.0 ran with this output."""
    runs = {x: [folder / f".{x}.json", *_files_of(x, folder)] for x in _COMMANDS if _description(folder / f".{x}.json")}
    settings = _description(folder / "run.json")
    for key, command in (("method", "sample"), ("wear", "synth"), ("annotate", "detect")):
        if key in settings:
            runs[command] = [*_folder_job(command, folder, settings.get("input"))]
    if _is_training_config(folder / "config.yaml"):
        runs["train"] = [*_files_of("train", folder)]
    return {command: _existing(paths) for command, paths in runs.items()}


def model_files(folder: Path) -> list[Path]:
    """The files of the network, prior or Unmasker that `save_pretrained` wrote here."""
    paths = []
    if "architecture" in _description(folder / "config.json"):
        paths += [folder / "model.safetensors", folder / "config.json"]
    if _description(folder / "unmask.json"):
        paths += [folder / name for name in _PRIOR]
    if _description(folder / "unmasker.json"):
        paths += [*(path for name in _BUNDLED for path in model_files(folder / name)), folder / "unmasker.json"]
    return [path for path in paths if path.is_file()]


def _files_of(command: str, folder: Path) -> Iterator[Path]:
    match command:
        case "train":
            yield from (folder / name for name in ("config.yaml", "metrics.jsonl", "checkpoints/best.pt"))
            yield from folder.glob(f"checkpoints/step-{'[0-9]' * 9}.pt")
            yield from folder.glob(f"samples/step-{'[0-9]' * 9}.png")
            for model in (folder / "model", folder / "best"):
                yield from model_files(model)
        case "label":
            yield folder / "unfinished"
            for kind in ("images", "masks"):
                for label in ("with_mask", "without_mask", "mask_weared_incorrect"):
                    yield from folder.glob(f"{kind}/{label}/[0-9]*-*-[0-9]*.png")
        case "fit_niqe":
            yield folder / "model.npz"
        case "demo":
            yield from (folder / f"portraits/{name}.png" for name in _finished(folder / "report/pairs"))
            yield from (folder / "demo.png", *_files_of("report", folder / "report"))
        case "report" | "gain":
            yield from (folder / name for name in (*_REPORT, "per_image.csv"))
            settings = _description(folder / f".{command}.json")
            if _description(folder / "pairs/run.json"):
                yield from _folder_job("synth", folder / "pairs", settings.get("faces"))
            for method in (path.parent for path in folder.glob("methods/*/run.json") if _description(path)):
                yield from (method / ".seconds.json", *_folder_job("sample", method, folder / "pairs/masked"))


def _folder_job(command: str, folder: Path, input: str | Path | None) -> Iterator[Path]:
    settings, names = _description(folder / "run.json"), _finished(folder)
    yield from (folder / "run.json", *_journals(folder))
    if input and not (folder / RESULTS).exists():  # a kill may have come between a photo's files and its line
        photos = [path.relative_to(input) for path in Path(input).rglob("*.*")] or [Path(Path(input).name)]
        names |= {name.as_posix() for path in photos for name in (path, path.with_suffix(""))}
    if settings.get("annotate", True):
        yield from (folder / pattern.format(name) for name in names for pattern in _PER_PHOTO[command])
    if command == "sample":
        yield folder / "index.html"
        if (samples := settings.get("samples", 1)) > 1:
            yield from (folder / f"samples/{name}/{number}.png" for name in names for number in range(samples))
    if settings.get("video") and settings.get("annotate"):
        yield folder / "video.mp4"
    if settings.get("whether labels= is given"):
        yield from (folder / name for name in _REPORT)


def _journals(folder: Path) -> list[Path]:
    return [*folder.glob(RESULTS), *folder.glob(".results-*.jsonl")]


def _finished(folder: Path) -> set[str]:
    names = {x["name"] for path in _journals(folder) for x in read_records(path) if x["status"] != "failed"}
    return {name for name in names if not Path(name).anchor and ".." not in Path(name).parts}


def _existing(paths: list[Path]) -> list[Path]:
    """Those that exist, and the half-written files that a kill left beside them."""
    partial = (path for folder in {path.parent for path in paths} for path in folder.glob(".partial-*"))
    ours = [path for path in partial if re.fullmatch(r"\.partial-[0-9a-f]{32}\.\w+", path.name)]
    return [path for path in paths + ours if os.path.isfile(path)]  # noqa: PTH113 (false for an impossible name)


def _description(path: Path) -> dict[str, Any]:
    """Empty unless it is a JSON object with our `format`."""
    try:
        content = json.loads(path.read_bytes())
    except OSError, ValueError:
        return {}
    return content if isinstance(content, dict) and isinstance(content.get("format"), int) else {}


def _is_training_config(path: Path) -> bool:
    text = path.read_bytes() if path.is_file() else b""
    return all(b"\n" + key in text for key in (b"trainer:", b"allow_changes:", b"examples:"))
