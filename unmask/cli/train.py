"""`unmask train`."""

import functools
import logging
import os
from pathlib import Path
from typing import Any, cast

import torch
from accelerate import Accelerator
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from unmask.devices import has_fast_bfloat16, pick_device
from unmask.errors import UnmaskError
from unmask.io.extras import require
from unmask.io.files import atomic_write
from unmask.io.ownership import claim
from unmask.parallel import Shards, make_accelerator
from unmask.training.checkpoints import Checkpoints
from unmask.training.loop import Trainer
from unmask.training.pretrained import load_backbone
from unmask.training.settings import Settings
from unmask.training.warm_start import initial_model, initialize_task

# Keys that may change on resuming, since they do not affect the weights.
INCIDENTAL = {"output", "resume", "overwrite", "allow_changes", "tracker", "data.cache_dir"} | {
    f"trainer.{key}" for key in ("stop_after", "workers", "log_every", "save_every", "keep")
}


def run(cfg: DictConfig) -> int:
    shards = Shards()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("unmask").setLevel(logging.INFO if shards.is_main else logging.ERROR)
    if OmegaConf.is_missing(cfg.data, "root"):
        raise UnmaskError("data.root= must be given")
    if cfg.tracker not in (None, "wandb"):
        raise UnmaskError(f"tracker must be wandb or null, not {cfg.tracker}")
    output = Path(cfg.output)
    with claim(output, "train", cfg.overwrite, cfg.resume) as claimed:
        trainer = build_trainer(cfg, shards)
        if cfg.resume:
            _resume(trainer, cfg.allow_changes, cfg.overwrite)
        claimed.start()
        shards.on_main(lambda: _start_records(cfg, trainer))
        stopped_by = trainer.run()
    for tracker in trainer.accelerator.trackers:
        tracker.finish()
    if shards.is_main:
        print(f"Step {trainer.position.step}: the model is in {output / 'model'}")
        if trainer.progress < 1:
            print(f"To go on, repeat the command with output={output} resume=true")
    return 128 + stopped_by if stopped_by else 0


def build_trainer(cfg: DictConfig, shards: Shards) -> Trainer:
    plain = cast(dict[str, Any], OmegaConf.to_container(cfg, resolve=True))
    settings = Settings(seed=cfg.seed, **_with_callables(plain["trainer"]))
    settings.share_of_batch(shards.world)
    accelerator = _accelerator(settings.precision, cfg.tracker)
    # Bound beforehand, the paths are not parsed again as config.
    load_examples = instantiate(cfg.examples, _partial_=True, _convert_="all")
    examples = functools.cache(lambda: load_examples(plain["data"]))
    shards.on_main(lambda: len(examples()))  # fills the cache on disk before the other processes read it
    start = {}
    if cfg.init:
        torch.manual_seed(cfg.seed)
        start["model"] = initial_model(instantiate(cfg.task.model, _convert_="all"), cfg.init)
    torch.manual_seed(cfg.seed)
    task = instantiate(cfg.task, _convert_="all", **start)
    if cfg.backbone and not cfg.init:
        load_backbone(task.model, cfg.backbone)
    if not (cfg.resume and Checkpoints(Path(cfg.output, "checkpoints"), 1).load_latest()):
        initialize_task(task.to(accelerator.device), examples()[0], cfg.init)
    recipe = {key: value for key, value in _flatten(plain).items() if key not in INCIDENTAL}
    recipe |= {"number of training examples": len(examples()[0])}
    return Trainer(task, examples(), settings, accelerator, Path(cfg.output), recipe)


def _with_callables(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if "_target_" in tree:
        return instantiate(tree, _partial_=True, _convert_="all")
    return {key: _with_callables(value) for key, value in tree.items()}


def _accelerator(precision: str, tracker: str | None) -> Accelerator:
    if tracker:
        require(tracker, tracker)
    if precision == "auto":
        launcher = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
        precision = "bf16" if launcher == "no" and has_fast_bfloat16(pick_device()) else launcher
    # Accelerate keeps the first job's precision for the whole process unless it is cleared.
    from accelerate.state import AcceleratorState

    AcceleratorState._reset_state()
    return make_accelerator(mixed_precision=precision, log_with=tracker)


def _resume(trainer: Trainer, allow_changes: bool, overwrite: bool) -> None:
    state = trainer.checkpoints.load_latest()
    if state is None:
        if (trainer.output / "model").exists() and not overwrite:
            raise UnmaskError(
                f"{trainer.output} has a model but no checkpoint; start from it with init=, in a new output"
            )
        logging.getLogger("unmask").info("%s has no checkpoint yet; starting from step 0", trainer.output)
        return
    before, now = state["recipe"], trainer.recipe
    changes = [
        f"{key} was {before.get(key)}, is {now.get(key)}" for key in now | before if before.get(key) != now.get(key)
    ]
    if before.get("trainer.muon") != now.get("trainer.muon"):
        raise UnmaskError("trainer.muon cannot change within a run; start a new one from its model, with init=")
    if changes and not allow_changes:
        raise UnmaskError(f"the run has changed ({'; '.join(changes)}); undo that, or pass allow_changes=true")
    try:
        trainer.restore(state)
    except (RuntimeError, ValueError) as error:
        raise UnmaskError(f"the checkpoint does not fit this model: {'; '.join(changes)}") from error


def _start_records(cfg: DictConfig, trainer: Trainer) -> None:
    with atomic_write(trainer.output / "config.yaml") as temporary:
        OmegaConf.save(cfg, temporary, resolve=True)
    trainer.accelerator.init_trackers("unmask", trainer.recipe, {"wandb": {"dir": str(trainer.output)}})


def _flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
