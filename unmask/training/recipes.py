"""The recipe that a run stored. A resumed run takes it, and over that what the user has typed anew."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from unmask.errors import UnmaskError
from unmask.io.files import CONFIG_DIR
from unmask.io.ownership import flatten
from unmask.io.trained import read_config

type Config = dict[str, Any]

# These do not affect the weights. The first hold for one command; a run keeps the others until they are typed again.
PER_COMMAND = ("output", "resume", "overwrite", "allow_changes", "tracker", "trainer.stop_after")
KEPT = ("data.cache_dir", "trainer.workers", "trainer.log_every", "trainer.save_every", "trainer.keep")
INCIDENTAL = PER_COMMAND + KEPT
EXAMPLES = "number of training examples"  # stored with the recipe
CODE_KEYS = ("_target_", "_args_", "function")  # `function` is a recogniser's, which `_args_` could give by position
ABSENT = object()


@dataclass(frozen=True)
class Request:
    """A `train` command."""

    config: Config  # from today's files and the command line, resolved
    keys: tuple[str, ...] = ()  # those that the command line sets or deletes
    choices: dict[str, str] = field(default_factory=dict)  # the groups that it chooses, such as `experiment`
    links: dict[str, str] = field(default_factory=dict)  # keys that the files give as ${another}

    def typed(self) -> Config:
        return {key: value for key in self.keys if (value := select(self.config, key)) is not ABSENT}


def plan_run(request: Request, checkpoint: Mapping[str, Any] | None, last_config: Config) -> Config:
    """The `recipe` to run, with the `typed` values and the `choices` that led to it. Checkpoints keep all three."""
    earlier_choices = (checkpoint or {}).get("choices", request.choices)  # the first runs did not record theirs
    if checkpoint is None or not request.choices.items() <= earlier_choices.items():
        return {"recipe": request.config, "typed": request.typed(), "choices": request.choices}
    stored, earlier = nest(checkpoint["recipe"]), checkpoint.get("typed", {})
    stored.pop(EXAMPLES)
    recipe = copy.deepcopy(stored)
    for key in INCIDENTAL:
        last = select(last_config, key) if key in KEPT and key not in request.keys else ABSENT
        assign(recipe, key, select(request.config, key) if last is ABSENT else last)
    for key in request.keys:
        # A key that was typed before may have been migrated since, and is then no longer in the recipe.
        if (value := select(request.config, key)) is ABSENT or value != earlier.get(key, ABSENT):
            assign(recipe, key, value)
    for key, source in request.links.items():
        if select(stored, key) == select(stored, source) is not ABSENT:
            assign(recipe, key, select(recipe, source))
    ours = _named_in(path for group in ("experiment", "recognizer") for path in (CONFIG_DIR / group).rglob("*.yaml"))
    _refuse_unnamed_code(recipe, [*ours, *_code(request.config)], "repeat the command that started the run")
    return {"recipe": recipe, "typed": earlier | request.typed(), "choices": earlier_choices}


def trained_network(run: Path, config_dir: Path) -> Config | None:
    """The config of the user's own network in a run, whose classes the files of their `config_dir` must name."""
    network = select(read_config(run), "task.model.network")
    if not isinstance(network, dict):
        return None
    _refuse_unnamed_code(network, _named_in(config_dir.rglob("*.yaml")), f"no file in {config_dir} does")
    return network


def _named_in(files: Iterable[Path]) -> list[tuple[str, Any]]:
    return [pair for path in files for pair in _code(yaml.safe_load(path.read_bytes()))]


def _refuse_unnamed_code(recipe: Config, allowed: list[tuple[str, Any]], advice: str) -> None:
    """A run's folder may come from anyone, so it can name only what our recipes, or the user's own config, name."""
    for key, name in _code(recipe):
        if (key, name) not in allowed:
            raise UnmaskError(
                f"the stored run names the code {name}, which runs only if your own config or command names it too; "
                f"{advice}"
            )


def _code(node: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(node, Mapping):
        yield from ((key, node[key]) for key in CODE_KEYS if key in node)
        node = list(node.values())
    if isinstance(node, list | tuple):
        for child in node:
            yield from _code(child)


def select(config: Any, key: str) -> Any:
    for part in key.split("."):
        if isinstance(config, list) and part.isdigit() and int(part) < len(config):
            config = config[int(part)]
        elif isinstance(config, Mapping) and part in config:
            config = config[part]
        else:
            return ABSENT
    return config


def assign(config: Any, key: str, value: Any) -> None:
    """Set a dotted key, or delete it if the value is ABSENT."""
    first, _, rest = key.partition(".")
    place = int(first) if isinstance(config, list) else first
    if value is ABSENT and select(config, key) is ABSENT:
        return
    if rest:
        if not isinstance(select(config, first), dict | list):
            config[place] = {}
        assign(config[place], rest, value)
    elif value is ABSENT:
        del config[place]
    else:
        config[place] = copy.deepcopy(value)


def nest(flat: Mapping[str, Any]) -> Config:
    """The inverse of `flatten`; what is nested already stays so."""
    config: Config = {}
    for key, value in flat.items():
        assign(config, key, value)
    return config


def essentials(recipe: Config) -> Config:
    """The settings that affect the weights, flat."""
    return {key: value for key, value in flatten(recipe).items() if key not in INCIDENTAL}
