"""The parts that several commands build from the same keys."""

import inspect
from pathlib import Path
from typing import Any, cast

from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from unmask.cli.compose import compose_config
from unmask.devices import Runtime
from unmask.faces.finder import FaceAnalyser
from unmask.jobs.folders import FolderOptions, continues_run, record_run
from unmask.parallel import Shards

# Keys that may change on resuming, since they do not affect the result.
INCIDENTAL = ("output", "overwrite", "resume", "batch_size", "device")


def build_analyser(cfg: DictConfig, **detector_options: Any) -> FaceAnalyser:
    """From `detector`, `segmenter_weights`, `device` and `tuned`."""
    runtime = Runtime(cfg.device, cfg.tuned)
    return FaceAnalyser(build(cfg.detector, runtime=runtime, **detector_options), cfg.segmenter_weights, runtime)


def build(config: DictConfig, **offered: Any) -> Any:
    """Instantiate a config, with those of the offered options that its target takes."""
    make = instantiate(config, _partial_=True, _convert_="all")
    return make(**{key: value for key, value in offered.items() if key in inspect.signature(make).parameters})


def folder_options(cfg: DictConfig) -> FolderOptions:
    return FolderOptions(cfg.overwrite, cfg.resume, cfg.batch_size if cfg.tuned else 1, cfg.tuned, _settings(cfg))


def begin_run(cfg: DictConfig, command: str) -> bool:
    """Claim `output` for a command that is not a job over a folder. True if it continues an earlier run."""
    record = Path(cfg.output, f".{command}.json")
    options = FolderOptions(cfg.overwrite, cfg.resume, settings=_settings(cfg))

    def begin() -> bool:
        if not (resuming := continues_run(record, options)):
            record_run(record, options)
        return resuming

    return Shards().on_main(begin)


def _settings(cfg: DictConfig) -> dict[str, Any]:
    plain = cast(dict[str, Any], OmegaConf.to_container(cfg, resolve=True))
    plain |= {"input": str(Path(cfg.input).resolve())} if "input" in plain else {}
    return {key: value for key, value in plain.items() if key not in INCIDENTAL}


def sample_configs(cfg: DictConfig) -> dict[str, DictConfig]:
    """For each of `methods`, the config that `unmask sample method=NAME` would run."""
    return {
        name: compose_config("sample", [f"method={name}", f"device='{cfg.device}'"], optional_path(cfg.config_dir))
        for name in optional_names(cfg.methods) or []
    }


def optional_path(value: str | None) -> Path | None:
    return None if value is None else Path(value)


def optional_names(value: Any) -> list[str] | None:
    """One name stands for a list of one."""
    if value is None:
        return None
    return [str(value)] if isinstance(value, str | int | float) else [str(item) for item in value]
