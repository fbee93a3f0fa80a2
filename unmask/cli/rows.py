"""The rows that `methods=` stands for: methods by name, trained runs, and sweeps."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from unmask.cli.compose import compose_config
from unmask.errors import UnmaskError
from unmask.evaluation.catalog import NOT_METHODS
from unmask.io.files import CONFIG_DIR
from unmask.io.trained import is_run, method_of, runs_in_each, training_minutes

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Row:
    config: DictConfig  # what `unmask sample` would run
    run: Path | None = None
    training_minutes: float | None = None


def method_rows(cfg: DictConfig) -> dict[str, Row]:
    """From `methods`, `config_dir` and `device`, in the order given."""
    config_dir = None if cfg.config_dir is None else Path(cfg.config_dir)
    methods = {x.stem for root in (CONFIG_DIR, config_dir) if root for x in root.glob("method/*.yaml")}
    entries = named(cfg.methods)
    is_folder = {text: text not in methods and _names_folder(text, config_dir) for _, text in entries}
    folders = [text for _, text in entries if is_folder[text]]
    taken = [*NOT_METHODS, *(label or text for label, text in entries if label or not is_folder[text])]
    runs = dict(zip(folders, runs_in_each([Path(text) for text in folders], taken), strict=True))

    def row(method: str, *settings: str, run: Path | None = None) -> Row:
        config = compose_config("sample", [f"method={method}", f"device='{cfg.device}'", *settings], config_dir)
        return Row(config, run, training_minutes(run) if run else None)

    rows = {}
    for label, text in entries:
        if not is_folder[text]:
            if is_run(Path(text)):
                log.warning("%s is taken for the method; for the run in that folder, write ./%s", text, text)
            rows[label or text] = row(text)
        for name, run in runs.get(text, {}).items():
            method, key = method_of(run)
            own = name if label is None else label if run == Path(text) else f"{label}: {name}"
            rows[own] = row(method, f"method.{key}={run.absolute()}", run=run)
    return rows


def named(value: Any) -> list[tuple[str | None, str]]:
    """One item, a list or a mapping, as pairs of the user's own name for an item, if any, and the item."""
    if isinstance(value, DictConfig):
        if reserved := set(NOT_METHODS) & set(value):
            raise UnmaskError(f"the report has its own row named {reserved.pop()}; choose another name")
        return [(str(name), str(item)) for name, item in value.items()]
    items = [value] if isinstance(value, str | int | float) else value or []
    return [(None, str(item)) for item in items]


def _names_folder(text: str, config_dir: Path | None) -> bool:
    """A word that is no folder is left to Hydra, which lists the methods that there are."""
    is_nested_method = config_dir is not None and (config_dir / "method" / f"{text}.yaml").is_file()
    return not is_nested_method and (Path(text).exists() or Path(text).name != text)
