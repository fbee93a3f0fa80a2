"""The parts that several commands build from the same keys."""

import inspect
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, cast

from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from unmask.cli.rows import method_rows, named
from unmask.devices import Runtime
from unmask.faces.finder import FaceAnalyser
from unmask.jobs.runs import Run, RunOptions, open_run

# Keys that may change on resuming, since they affect only the rounding. Where the device does more, it is added.
INCIDENTAL = ("output", "overwrite", "resume", "batch_size", "device")


def build_analyser(cfg: DictConfig, **detector_options: Any) -> FaceAnalyser:
    """From `detector`, `segmenter_weights`, `device` and `tuned`."""
    runtime = Runtime(cfg.device, cfg.tuned)
    analyser = FaceAnalyser(build(cfg.detector, runtime=runtime, **detector_options), cfg.segmenter_weights, runtime)
    if cfg.segmenter_weights:
        _ = analyser.segmenter  # loaded now, so that a wrong path is refused before anything is written
    return analyser


def build(config: DictConfig, **offered: Any) -> Any:
    """Instantiate a config, with those of the offered options that its target takes."""
    make = instantiate(config, _partial_=True, _convert_="all")
    return make(**{key: value for key, value in offered.items() if key in inspect.signature(make).parameters})


def folder_options(cfg: DictConfig, **more_settings: Any) -> RunOptions:
    settings = _settings(cfg) | more_settings
    return RunOptions(cfg.overwrite, cfg.resume, cfg.batch_size if cfg.tuned else 1, cfg.tuned, settings)


def claim_run(
    cfg: DictConfig,
    command: str,
    writes: Iterable[str],
    more_settings: Mapping[str, Any] | None = None,
    may_change: Collection[str] = (),
) -> AbstractContextManager[Run]:
    """Claim `output` for a command that is not a job over a folder."""
    settings = {key: value for key, value in _settings(cfg).items() if key not in may_change}
    options = RunOptions(cfg.overwrite, cfg.resume, settings={**settings, **(more_settings or {})})
    return open_run(Path(cfg.output, f".{command}.json"), command, options, writes)


def _settings(cfg: DictConfig) -> dict[str, Any]:
    plain = cast(dict[str, Any], OmegaConf.to_container(cfg, resolve=True))
    plain |= {"input": str(Path(cfg.input).resolve())} if "input" in plain else {}
    if "format" in plain:  # in the record, that is the version of the layout
        plain["image_format"] = plain.pop("format")
    return {key: value for key, value in plain.items() if key not in INCIDENTAL}


def sample_configs(cfg: DictConfig) -> dict[str, DictConfig]:
    """For each row of `methods`, the config that `unmask sample` would run."""
    return {name: row.config for name, row in method_rows(cfg).items()}


def optional_path(value: str | None) -> Path | None:
    return None if value is None else Path(value)


def optional_names(value: Any) -> list[str] | None:
    """One name stands for a list of one."""
    return None if value is None else [item for _, item in named(value)]
