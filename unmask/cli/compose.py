"""From a command line to one composed config for each job.

Hydra's Compose API is used rather than `@hydra.main`, which leaves folders and logs behind, one for each process.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, ListConfig, OmegaConf

from unmask.cli.own import name_own_network
from unmask.cli.paths import PathValue, escape, escape_all, is_path_key, read_path_values
from unmask.cli.unread import no_such_key, refuse_unread
from unmask.errors import UnmaskError
from unmask.io.files import CONFIG_DIR
from unmask.parallel import Shards

_LISTS = ("metrics", "by")  # beside the keys whose default is a list


@dataclass(frozen=True)
class Job:
    cfg: DictConfig
    description: str
    settings: Sequence[_Setting]


@dataclass(frozen=True)
class _Setting:
    """One value of one argument. A path bypasses Hydra's grammar, so `override` then only checks the key."""

    key: str
    override: str
    is_group: bool = False
    path: PathValue = None


def compose_jobs(
    command: str, arguments: Sequence[str] = (), multirun: bool = False, config_dir: Path | None = None
) -> list[Job]:
    """The jobs that `unmask COMMAND ARGUMENTS` stands for."""
    folders, search = [CONFIG_DIR], []
    if config_dir is not None:
        if not config_dir.is_dir():
            raise UnmaskError(f"there is no config folder {config_dir}")
        folders.append(config_dir)
        location = QuotedString(escape(f"file://{config_dir.resolve()}"), Quote.single)
        search = [f"hydra.searchpath=[{location.with_quotes()}]"]
    with initialize_config_dir(str(CONFIG_DIR), job_name=command, version_base="1.3"):
        axes = [_read_argument(command, argument, multirun, folders) for argument in arguments]
        jobs = [_compose_job(command, settings, search) for settings in itertools.product(*axes)]
    for job in jobs:
        if config_dir is not None and "config_dir" in job.cfg:  # a command that composes others passes it on
            job.cfg.config_dir = escape(str(config_dir))
        if config_dir is not None:
            name_own_network(job.cfg, config_dir)
    return jobs


def compose_config(command: str, arguments: Sequence[str] = (), config_dir: Path | None = None) -> DictConfig:
    """The config of a single run."""
    return compose_jobs(command, arguments, config_dir=config_dir)[0].cfg


def require_values(jobs: Sequence[Job]) -> None:
    for job in jobs:
        missing = [f"{key!s}=" for key in job.cfg if key != "output" and OmegaConf.is_missing(job.cfg, key)]
        if missing:
            raise UnmaskError(f"{' and '.join(missing)} must be given")


@contextmanager
def assign_outputs(command: str, jobs: Sequence[Job], multirun: bool) -> Iterator[None]:
    """Give jobs without an `output` a new folder under outputs/, and each job of a sweep a numbered subfolder."""
    shards = Shards()
    named = [job.cfg.get("output") if not OmegaConf.is_missing(job.cfg, "output") else None for job in jobs]
    fresh = shards.on_main(lambda: _new_folder(command)) if None in named else None
    for number, (job, name) in enumerate(zip(jobs, named, strict=True)):
        folder = Path(str(name or fresh), str(number) if multirun else "")
        OmegaConf.update(job.cfg, "output", escape(str(folder)), force_add=True)
    try:
        yield
    finally:
        if fresh is not None and shards.is_main:
            with suppress(OSError):  # only folders that stayed empty go
                fresh.rmdir()
                fresh.parent.rmdir()


def _read_argument(command: str, argument: str, multirun: bool, folders: Sequence[Path]) -> list[_Setting]:
    left, equals, text = argument.partition("=")
    if not equals and not left.startswith("~"):
        raise UnmaskError(f"'{argument}' is not key=value; put quotes round a value that has spaces")
    key = left.lstrip("+~")
    if re.match(r"hydra[./]", key):  # only Hydra's own launcher reads these
        raise UnmaskError(no_such_key(key))
    is_group = any((folder / key.partition("@")[0]).is_dir() for folder in folders)
    if is_path_key(key) and not is_group and not left.startswith("~"):
        return [_Setting(key, f"{left}=null", path=path) for path in read_path_values(key, text, multirun)]
    try:
        parsed = OverridesParser.create().parse_override(argument)
    except HydraException as error:
        raise UnmaskError(
            f"cannot read {argument}; text with special characters goes in quotes: {key}=\"'...'\""
        ) from error
    if not parsed.is_sweep_override():
        return [_Setting(key, argument, is_group)]
    if not multirun:
        takes_list = key in _LISTS or isinstance(OmegaConf.select(compose(command), key), ListConfig)
        as_list = f"write {key}=[{text}] for a list, or " * takes_list
        raise UnmaskError(f"{argument} has several values; {as_list}add --multirun to run once with each")
    return [_Setting(key, f"{left}={value}", is_group) for value in parsed.sweep_string_iterator()]


def _compose_job(command: str, settings: Sequence[_Setting], search: list[str]) -> Job:
    overrides = [setting.override for setting in settings]
    if command == "train" and "resume=true" in overrides:  # the stored recipe may have keys that today's lacks
        overrides = [x.override if x.is_group else re.sub(r"^\+*(?=\w)", "++", x.override) for x in settings]
    # A group that the command does not have can still be appended, as in `report +method=gan`.
    chosen = [setting.override for setting in settings if setting.is_group and not setting.override.startswith("+")]
    defaults = compose(command, search + chosen)
    emptied = [f"{setting.key}=null" for setting in settings if _names_another_class(setting, defaults)]
    cfg = compose(command, search + emptied + overrides)
    for setting in settings:
        default = OmegaConf.select(defaults, setting.key, throw_on_resolution_failure=False)
        if isinstance(path := setting.path, str) and isinstance(default, int | float):
            # A loss weight or a switch may share its name with a path key.
            OmegaConf.update(cfg, setting.key, OmegaConf.from_dotlist([f"value={path}"]).value)
        elif path is not None:
            OmegaConf.update(cfg, setting.key, escape_all(path), merge=False)
        _require_same_kind(setting.key, default, OmegaConf.select(cfg, setting.key, throw_on_resolution_failure=False))
    refuse_unread(command, cfg, defaults)
    return Job(cfg, " ".join(s.override if s.path is None else f"{s.key}={s.path}" for s in settings), settings)


def _names_another_class(setting: _Setting, defaults: DictConfig) -> bool:
    """Hydra merges mappings, which would hand it the arguments of the class that it replaces, and refuse its own."""
    value = OverridesParser.create().parse_override(setting.override).value()
    default = OmegaConf.select(defaults, f"{setting.key}._target_", throw_on_resolution_failure=False)
    return isinstance(value, dict) and default is not None and value.get("_target_", default) != default


def _require_same_kind(key: str, default: object, value: object) -> None:
    """Hydra reads `overwrite=no` as text, which Python would take for true."""
    if isinstance(default, bool) and not isinstance(value, int | None):
        raise UnmaskError(f"{key}= takes true or false, not '{value}'")
    if isinstance(default, int | float) and isinstance(value, str | ListConfig | DictConfig):
        raise UnmaskError(f"{key}= takes a number, not '{value}'")


def _new_folder(command: str) -> Path:
    stem = f"{command}-{datetime.now():%Y-%m-%d_%H-%M-%S}"
    folder, number = Path("outputs", stem), 1
    while True:
        try:
            folder.mkdir(parents=True)
            return folder
        except FileExistsError:
            number += 1
            folder = folder.with_name(f"{stem}-{number}")
