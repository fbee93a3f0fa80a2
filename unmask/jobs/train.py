"""Building, resuming and running a trainer from a config."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
import yaml

from unmask.errors import UnmaskError
from unmask.io.extras import require
from unmask.io.files import atomic_write
from unmask.io.ownership import changed_settings, claim, flatten
from unmask.io.trained import CONFIG, METRICS, OVERRIDES
from unmask.io.unrecorded import model_files
from unmask.parallel import Shards, make_accelerator
from unmask.training.checkpoints import Checkpoints
from unmask.training.loop import Trainer
from unmask.training.migrations import split_optimizer
from unmask.training.pretrained import load_backbone
from unmask.training.recipes import EXAMPLES, INCIDENTAL, Config, Request, essentials, plan_run
from unmask.training.settings import Settings
from unmask.training.task import Task
from unmask.training.warm_start import initial_model, initialize_task

type Build = Callable[..., Any]  # `build(node, *args, **kwargs)` calls a config node's `_target_`

_MODEL = ("model.safetensors", "config.json", "model_index.json", "unmask.json", "unet/*", "scheduler/*")
WRITES = (
    *(CONFIG, OVERRIDES, METRICS, "checkpoints/best.pt", "checkpoints/step-*.pt", "samples/step-*.png"),
    *(f"{folder}/{name}" for folder in ("model", "best") for name in _MODEL),
)
log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    step: int
    finished: bool
    signal: int | None  # the one that stopped it


def train(request: Request, build: Build) -> Outcome:
    """Start the run that is asked for, or go on with the one in its output folder."""
    asked = request.config
    output = Path(asked["output"])
    if asked["tracker"] not in (None, "wandb"):
        raise UnmaskError(f"tracker must be wandb or null, not {asked['tracker']}")
    with claim(output, "train", asked["overwrite"], asked["resume"], WRITES) as claimed:
        checkpoint = _latest_checkpoint(output, asked["overwrite"]) if claimed.resuming else None
        plan = plan_run(request, checkpoint, _last_config(output) if checkpoint else {})
        config = plan["recipe"]
        trainer = build_trainer(config, build, resuming=checkpoint is not None)
        trainer.notes = plan | {"recipe": config | {EXAMPLES: len(trainer.training)}}
        if checkpoint:
            _restore(trainer, checkpoint, asked["allow_changes"])
        options = {"wandb": {"dir": str(output)}}
        trainer.accelerator.init_trackers("unmask", essentials(trainer.notes["recipe"]), options)

        def start() -> None:
            init = [] if config["init"] in (None, "shipped") else [Path(config["init"]).expanduser()]
            claimed.start(fresh=checkpoint is None, inputs=init)
            Shards().on_main(lambda: _write_yaml(config, output / CONFIG))
            Shards().on_main(lambda: _write_yaml(essentials(plan["choices"] | plan["typed"]), output / OVERRIDES))

        try:
            stopped_by = trainer.run(start)
        finally:
            for tracker in trainer.accelerator.trackers:
                tracker.finish()
    return Outcome(trainer.position.step, trainer.progress >= 1, stopped_by)


def build_trainer(config: Config, build: Build, resuming: bool = False) -> Trainer:
    """When `resuming`, the weights are left for a checkpoint to fill."""
    if missing := [key for key, value in flatten(config).items() if value == "???"]:
        raise UnmaskError(f"{missing[0]}= must be given")
    shards = Shards()
    settings = Settings(seed=config["seed"], **_with_functions(config["trainer"], build))
    settings.micro_batch_size(shards.world)
    if config["tracker"]:
        require(config["tracker"], config["tracker"])
    # The trainer sets its own precision, since Accelerate would keep the first job's for a whole sweep.
    accelerator = make_accelerator(mixed_precision="no", log_with=config["tracker"])
    examples = functools.cache(lambda: build(config["examples"], config["data"]))
    shards.on_main(lambda: len(examples()))  # fills the cache on disk before the other processes read it
    task = _build_task(config, build, resuming).to(accelerator.device)
    task.size_for(examples()[0])
    if not resuming:
        initialize_task(task, examples()[0], config["init"])
    return Trainer(task, examples(), settings, accelerator, Path(config["output"]))


def _build_task(config: Config, build: Build, resuming: bool) -> Task:
    recipe, init = dict(config["task"]), config["init"]
    torch.manual_seed(config["seed"])
    if not init:
        task = build(recipe)
        if config["backbone"] and not resuming:
            load_backbone(task.model, config["backbone"])
        return task
    # `init` brought its architecture along, but may be gone or different by now.
    own = Path(config["output"], "model")
    model = initial_model(build(recipe.pop("model")), own if resuming and model_files(own) else init)
    return build(recipe, model=model)


def _with_functions(node: Any, build: Build) -> Any:
    if not isinstance(node, dict):
        return node
    if "_target_" in node:
        return build(node | {"_partial_": True})
    return {key: _with_functions(value, build) for key, value in node.items()}


def _latest_checkpoint(output: Path, overwrite: bool) -> dict[str, Any] | None:
    checkpoint = Checkpoints(output / "checkpoints").load_latest()
    if checkpoint is None:
        if model_files(output / "model") and not overwrite:
            raise UnmaskError(f"{output} has a model but no checkpoint; start from it with init=, in a new output")
        log.info("%s has no checkpoint yet; starting from step 0", output)
    return checkpoint


def _restore(trainer: Trainer, checkpoint: dict[str, Any], allow_changes: bool) -> None:
    changes = "; ".join(changed_settings(checkpoint["recipe"], trainer.notes["recipe"], INCIDENTAL))
    if changes and not allow_changes:
        raise UnmaskError(f"the run has changed ({changes}); undo that, or pass allow_changes=true")
    try:
        if checkpoint["format"] == 1:
            checkpoint["optimizers"] = split_optimizer(checkpoint, trainer.task, trainer.optimizers)
        trainer.restore(checkpoint)
    except (RuntimeError, ValueError, IndexError) as error:
        raise UnmaskError(
            f"the checkpoint does not fit this task or optimiser ({changes or ' '.join(str(error).split())[:200]}); "
            "start a new run from its model, with init="
        ) from error
    log.info("going on from step %d, with the recipe that the run stored", trainer.position.step)


def _last_config(output: Path) -> Config:
    return yaml.safe_load((output / CONFIG).read_bytes()) if (output / CONFIG).exists() else {}


def _write_yaml(config: Config, path: Path) -> None:
    with atomic_write(path) as temporary:
        temporary.write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), "utf-8")
