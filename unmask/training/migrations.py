"""Checkpoints of format 1, as today's code would have written them."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from unmask.io.ownership import flatten
from unmask.training.optimizer import Optimizers
from unmask.training.recipes import nest
from unmask.training.task import Task

type State = dict[str, Any]
TASKS, LOSSES = "unmask.training.tasks", "unmask.training.losses"


def upgrade(state: State) -> State:
    """Everything but the optimiser, whose parameters had no names: `split_optimizer` needs the task for that."""
    state |= {"typed": flatten(state["recipe"]), "recipe": nest(state["recipe"])}
    state["recipe"]["trainer"]["schedule"] = "linear"
    if migrate := MIGRATIONS.get(state["recipe"]["task"]["_target_"]):
        migrate(state["recipe"]["task"], state)
    return state


def split_optimizer(state: State, task: Task, optimizers: Optimizers) -> State:
    """One optimiser held Muon's and Adam's moments for all trained parameters, in the order of the task's state."""
    parameters = dict(task.named_parameters(remove_duplicate=False))
    trained = [x for name in state["task"] if (x := parameters.get(name)) is not None and x.requires_grad]
    moments = {trained[index]: value for index, value in state["optimizer"]["state"].items()}
    split = optimizers.state_dict()
    for name, optimizer in optimizers.parts.items():
        for index, parameter in enumerate(x for group in optimizer.param_groups for x in group["params"]):
            match name.rpartition(".")[2], moments.get(parameter):
                case "adam", {"mean": mean, "square": square, "steps": steps}:
                    converted = {"exp_avg": mean, "exp_avg_sq": square, "step": torch.tensor(float(steps))}
                case "muon", {"mean": mean, **rest} if "square" not in rest:
                    converted = {"momentum_buffer": mean}
                case _, None:
                    continue
                case _:
                    raise ValueError("it had another optimiser")
            split[name]["state"][index] = converted
    return split


def _two_stage(task: State, state: State) -> None:
    """The losses were fixed in the task, and a few switches chose among them."""
    one_view, width = task.pop("one_view", False), task.pop("discriminator_width", 96)
    start, weights = task.pop("hole_discriminator_from", 0), task.get("weights", {})
    losses = {"coarse_l1": _loss("reconstruction.L1", coarse=True)}
    if "coarse_l2" in weights:
        losses["coarse_l2"] = _loss("reconstruction.L2", coarse=True)
    if task.get("features"):
        main, detail = {"view": "window" if one_view else "lower_face"}, {"view": "window", "stages": 2}
        losses |= {
            "l1": _loss("reconstruction.L1"),
            "l2": _loss("reconstruction.L2"),
            "ssim": _loss("reconstruction.Ssim", view="window"),
            "perceptual": _loss("reconstruction.Perceptual", **main),
            "adversarial_whole": _adversarial(state, "whole", width, 1, inputs=[2 + one_view], **main),
            "adversarial_hole": _adversarial(
                state, "hole", width * 2 // 3, 0, inputs=[1 + one_view], start=start, **(main if one_view else detail)
            ),
        }
        if not one_view:
            losses["perceptual_detail"] = _loss("reconstruction.Perceptual", **detail)
    else:
        task["refine_every"] = None
    task |= {"_target_": f"{TASKS}.two_stage.TwoStage", "window": task.get("window", 0.3125), "losses": losses}
    task["weights"] = {name: weights.get(name, 1) for name in losses}
    state["position"]["best_error"] = math.inf  # validation has another measure


def _identity(task: State, state: State) -> None:
    weight = task["weights"]["identity"]
    _two_stage(task, state)
    task["bend"], task["weights"]["identity"], task["losses"]["identity"] = False, weight, _loss("identity.Identity")
    state["task"] = {key: value for key, value in state["task"].items() if not key.startswith("recognizer.")}
    _move(state, "centre", "losses.identity.centre_dlib")
    _move(state, "seen", "losses.identity.seen")


def _adversarial(state: State, name: str, width: int, halvings: int, **options: Any) -> State:
    first: Tensor = next(x for key, x in state["task"].items() if key.startswith(f"{name}.") and x.ndim == 4)
    _move(state, f"{name}.", f"losses.adversarial_{name}.discriminator.")
    shape = {"inputs": first.shape[1], "width": width, "halvings": halvings}
    discriminator = {"_target_": "unmask.networks.perceptual.Discriminator", **shape}
    return _loss("adversarial.Adversarial", discriminator=discriminator, masked=False, **options)


def _loss(name: str, **options: Any) -> State:
    return {"_target_": f"{LOSSES}.{name}", **options}


def _move(state: State, old: str, new: str) -> None:
    state["task"] = {new + key.removeprefix(old) if key.startswith(old) else key: x for key, x in state["task"].items()}


def _keep_weights(task: State, *names: str) -> None:
    """Weights that no term read were passed over, and would now be refused."""
    task["weights"] = {name: weight for name, weight in (task.get("weights") or {}).items() if name in names}


def _denoising(task: State, state: State) -> None:
    """One task had the plain loss and the perceptual ones."""
    if task.get("features"):
        task["_target_"] = f"{TASKS}.perceptual_denoising.PerceptualDenoising"
        _keep_weights(task, "denoising", "perceptual", "adversarial", "discriminator")
    else:
        task.pop("features", None)
        _keep_weights(task, "denoising")
    state["position"]["best_error"] = math.inf  # the pixels have other weights


def _detection(task: State, state: State) -> None:
    _keep_weights(task, "score", "box", "landmarks", "wear")
    examples, sources = state["recipe"]["examples"], ("portraits", "scenes", "photos", "backgrounds", "clutter")
    examples["shares"] = {name: value for name, value in examples["shares"].items() if name in sources}


def _segmentation(task: State, state: State) -> None:
    _keep_weights(task, "mask", "landmarks", "wear", *["sticker"] * ("model.sticker.weight" in state["task"]))


# By the task's `_target_` in format 1. Each changes the task's part of the recipe, and the checkpoint, in place.
MIGRATIONS: dict[str, Callable[[State, State], None]] = {
    f"{TASKS}.inpainting.Inpainting": _two_stage,
    f"{TASKS}.identity.Identity": _identity,
    f"{TASKS}.denoising.Denoising": _denoising,
    f"{TASKS}.detection.Detection": _detection,
    f"{TASKS}.segmentation.Segmentation": _segmentation,
}
