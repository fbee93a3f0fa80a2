"""What the folders of `unmask train` hold: which method opens a run, how long it trained, and what to call it."""

import json
import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import yaml

from unmask.errors import UnmaskError
from unmask.io.ownership import flatten
from unmask.io.unrecorded import model_files

CONFIG, OVERRIDES, METRICS = "config.yaml", "overrides.yaml", "metrics.jsonl"
_MOST_KEYS_IN_A_NAME = 4


def name_folders(folders: Sequence[Path], taken: Collection[str] = ()) -> list[str]:
    """Each folder's last part, or as many parts as tell it from the others and from the names `taken`."""
    paths = [Path(os.path.abspath(folder)) for folder in folders]  # noqa: PTH100 (a link keeps its own name)
    names = []
    for folder, path in zip(folders, paths, strict=True):
        if paths.count(path) > 1:
            raise UnmaskError(f"the folder {folder} is named twice")
        others, depth = [other for other in paths if other != path], 1
        while "/".join(path.parts[-depth:]) in taken or any(x.parts[-depth:] == path.parts[-depth:] for x in others):
            depth += 1
        names.append("/".join(path.parts[-depth:]))
    return names


def name_runs(folders: Sequence[Path], taken: Collection[str] = ()) -> dict[str, Path]:
    """A run under its folder's name, and each run of a sweep under its overrides."""
    return {name: run for runs in runs_in_each(folders, taken) for name, run in runs.items()}


def runs_in_each(folders: Sequence[Path], taken: Collection[str] = ()) -> list[dict[str, Path]]:
    """As `name_runs`, folder by folder. Sweeps that share an override each put their own name before it."""
    names = name_folders(folders, taken)
    found = [_runs_in(folder, name) for folder, name in zip(folders, names, strict=True)]
    uses = Counter([*taken, *(name for runs in found for name in runs)])
    return [
        {f"{prefix}: {name}": run for name, run in runs.items()} if any(uses[name] > 1 for name in runs) else runs
        for prefix, runs in zip(names, found, strict=True)
    ]


def is_run(folder: Path) -> bool:
    """A training run, or a model's own folder."""
    return bool(model_files(folder / "model") or model_files(folder))


def method_of(run: Path) -> tuple[str, str]:
    """The method that runs this model, and its setting that takes the folder."""
    model = run / "model" if (run / "model").is_dir() else run
    if (model / "unmask.json").is_file():
        is_conditional = _read(model / "unet/config.json").get("_class_name") in ("FaceUNet", "UViT")
        return "diffusion" if is_conditional else "ddnm", "weights"
    if (model / "unmasker.json").is_file():
        raise UnmaskError(f"{run} is a whole saved Unmasker; name its model, {model / 'inpainter'}")
    match _read(model / "config.json").get("architecture"):
        case "OwnNetwork":
            return "own", "weights"
        case "DetailNetwork":
            return "gan", "detail_weights"
    is_refined = flatten(read_config(model)).get("task.refine_every", 1) is not None
    return "gan" if is_refined else "coarse", "weights"


def read_config(folder: Path) -> dict[str, Any]:
    """The recipe of a run, from its folder or its model's. Empty for a model that has left its run."""
    return _read(_run_of(folder) / CONFIG)


def training_minutes(run: Path) -> float | None:
    """By the run's own clock, at its last log. None for a model that has left its run."""
    path = run / METRICS
    lines = path.read_bytes().splitlines(keepends=True) if path.is_file() else []
    return next((_parse(x, path)["minutes"] for x in reversed(lines) if b'"minutes"' in x and x.endswith(b"\n")), None)


def _run_of(model: Path) -> Path:
    return model.parent if model.name in ("model", "best") else model


def _runs_in(folder: Path, name: str) -> dict[str, Path]:
    if not folder.is_dir():
        raise UnmaskError(f"there is no folder {folder}")
    if is_run(folder):
        return {name: folder}
    runs = sorted((x for x in folder.iterdir() if x.name.isdecimal() and x.is_dir()), key=lambda x: int(x.name))
    if not any(map(is_run, runs)):
        raise UnmaskError(f"{folder} holds neither a trained model nor a sweep of `unmask train --multirun`")
    if unfinished := [run for run in runs if not is_run(run)]:
        raise UnmaskError(f"{unfinished[0]} has no model; finish the sweep, or name its other runs one by one")
    for file in (OVERRIDES, CONFIG):  # 0.3.0 kept only the config
        if names := _by_differences([flatten(_read(run / file)) for run in runs]):
            return dict(zip(names, runs, strict=True))
    return {f"{name}/{run.name}": run for run in runs}


def _by_differences(settings: list[dict[str, Any]]) -> list[str]:
    """Names such as `trainer.lr=0.001, seed=1`; none if a few keys do not tell the runs apart."""
    shared = [key for key in settings[0] if key != "output" and all(key in run for run in settings)]
    keys = [key for key in shared if any(run[key] != settings[0][key] for run in settings)]
    names = [", ".join(f"{key}={_as_typed(run[key])}" for key in keys) for run in settings]
    return names if 0 < len(keys) <= _MOST_KEYS_IN_A_NAME and len(set(names)) == len(names) else []


def _as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _read(path: Path) -> dict[str, Any]:
    return _parse(path.read_bytes(), path) if path.is_file() else {}


def _parse(text: bytes, path: Path) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(text) if path.suffix == ".yaml" else json.loads(text))
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise UnmaskError(f"{path} is damaged") from error
