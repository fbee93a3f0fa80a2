"""What a new run takes from `init=`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from unmask.io.stored import SHIPPED
from unmask.training.checkpoints import Checkpoints
from unmask.training.task import Examples, Task


def initial_model(model: Any, init: str | Path) -> Any:
    """The model that takes the place of the recipe's."""
    source = {"shipped": None, "shipped/identity": SHIPPED / "identity"}.get(str(init), init)
    return model.start_from(source) if hasattr(model, "start_from") else type(model).from_pretrained(source)


def initialize_task(task: Task, examples: Examples, init: str | None) -> None:
    """Take the modules beside the model from the run `init`, where they fit; calibrate unless all of them did."""
    state = Checkpoints(Path(init, "checkpoints").expanduser()).load_latest() if init else None
    stored = state["task"] if state else {}
    modules = {name: module for name, module in _modules(task) if name != "model" and module.state_dict()}
    found = {name: _weights_of(name, stored) for name in modules}
    fitting = [name for name, module in modules.items() if _shapes(found[name]) == _shapes(module.state_dict())]
    if not fitting or len(fitting) < len(modules):
        task.calibrate(examples)
    for name in fitting:
        modules[name].load_state_dict(found[name])


def _modules(parent: nn.Module, prefix: str = "") -> Iterator[tuple[str, nn.Module]]:
    for name, child in parent.named_children():
        if isinstance(child, nn.ModuleDict | nn.ModuleList):
            yield from _modules(child, f"{prefix}{name}.")
        else:
            yield prefix + name, child


def _weights_of(name: str, stored: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {key.removeprefix(f"{name}."): value for key, value in stored.items() if key.startswith(f"{name}.")}


def _shapes(tensors: Mapping[str, Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(value.shape) for name, value in tensors.items()}
