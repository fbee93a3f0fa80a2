"""The optimisers of a task: by default Muon (Jordan 2024) for hidden layers and AdamW for the rest."""

import inspect
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from unmask.errors import UnmaskError
from unmask.training.settings import OptimizerSettings, Settings
from unmask.training.task import Task

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def orthogonalize(matrices: Tensor, bfloat16: bool = False, steps: int = 5) -> Tensor:
    """(N, rows, columns) matrices with their singular values pushed to about 1."""
    wide = matrices if matrices.shape[1] <= matrices.shape[2] else matrices.mT
    x = (wide / (wide.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(torch.bfloat16 if bfloat16 else torch.float32)
    a, b, c = NEWTON_SCHULZ
    for _ in range(steps):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x if wide is matrices else x.mT


def _is_hidden(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and min(parameter.shape[:2]) >= 16


class Muon(Optimizer):
    """Unlike torch's, it takes convolutions. Updates are scaled to the size of Adam's (Liu 2025), to share its rate."""

    def __init__(
        self, params: Iterable[Any], lr: float, momentum: float, weight_decay: float, bfloat16: bool = False
    ) -> None:
        super().__init__(params, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})
        self.bfloat16 = bfloat16

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            # Layers of one shape go together, since a GPU takes longer to start a small kernel than to run it.
            by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
            for parameter in group["params"]:
                if parameter.grad is not None:
                    by_shape[parameter.shape].append(parameter)
                    if not self.state[parameter]:
                        self.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
            for parameters in by_shape.values():
                self._update(parameters, group["lr"], group["momentum"], group["weight_decay"])

    def _update(self, parameters: list[Any], lr: float, momentum: float, weight_decay: float) -> None:
        grads, buffers = [x.grad for x in parameters], [self.state[x]["momentum_buffer"] for x in parameters]
        torch._foreach_lerp_(buffers, grads, 1 - momentum)
        torch._foreach_mul_(parameters, 1 - lr * weight_decay)
        # Moving the channels last makes the flattening free for channels-last weights.
        gradients, means = (torch.stack([x.movedim(1, -1) for x in part]) for part in (grads, buffers))
        updates = orthogonalize(gradients.lerp_(means, momentum).flatten(2), self.bfloat16)
        scale = 0.2 * max(updates.shape[1:]) ** 0.5
        updates = gradients.copy_(updates.reshape(gradients.shape)).movedim(-1, 2)
        torch._foreach_add_(parameters, updates.unbind(), alpha=-lr * scale)


def make_optimizers(
    parameters: dict[str, Tensor], settings: OptimizerSettings, bfloat16: bool = False
) -> dict[str, Optimizer]:
    """Optimisers for named parameters. Only hidden layers decay."""
    hidden = [item for item in parameters.items() if _is_hidden(item[1])]
    rest = [item for item in parameters.items() if not _is_hidden(item[1])]
    optimizers: dict[str, Optimizer] = {}
    if hidden and settings.muon and settings.optimizer is None:
        optimizers["muon"] = Muon(hidden, settings.lr, settings.betas[0], settings.weight_decay, bfloat16)
        hidden = []
    groups: list[dict[str, Any]] = [{"params": hidden}, {"params": rest, "weight_decay": 0.0}]
    if not (groups := [group for group in groups if group["params"]]):
        return optimizers
    options: dict[str, Any] = {"lr": settings.lr, "betas": tuple(settings.betas), "weight_decay": settings.weight_decay}
    if settings.optimizer is None:
        return optimizers | {"adam": torch.optim.AdamW(groups, **options, fused=True)}
    accepted, bound = inspect.signature(settings.optimizer).parameters, getattr(settings.optimizer, "keywords", {})
    chosen = settings.optimizer(groups, **{x: options[x] for x in options if x in accepted and x not in bound})
    return {type(chosen).__name__: chosen}


def _numbers(state: dict[str, Any]) -> dict[str, int]:
    groups = state["param_groups"]
    return {name: x for group in groups for name, x in zip(group["param_names"], group["params"], strict=True)}


class Optimizers:
    """Those of the model and of the discriminators, stepped together on one schedule."""

    def __init__(self, task: Task, settings: Settings, bfloat16: bool = False) -> None:
        trained: dict[str, Tensor] = {name: x for name, x in task.named_parameters() if x.requires_grad}
        theirs = {parameter for module in task.discriminators() for parameter in module.parameters()}
        if not theirs and any(value is not None for value in settings.discriminator.values()):
            raise UnmaskError("trainer.discriminator is set, but this task has no discriminator")
        self.parts: dict[str, Optimizer] = {}
        for owner, is_theirs in (("model", False), ("discriminator", True)):
            parameters = {name: x for name, x in trained.items() if (x in theirs) == is_theirs}
            made = make_optimizers(parameters, settings.for_optimizer(discriminator=is_theirs), bfloat16)
            self.parts |= {f"{owner}.{kind}": optimizer for kind, optimizer in made.items()}
        self._rates = [group["lr"] for group in self._groups()]

    def step(self, lr_scale: float, scaler: torch.amp.GradScaler | None = None) -> None:
        for group, rate in zip(self._groups(), self._rates, strict=True):
            group["lr"] = rate * lr_scale
        for optimizer in self.parts.values():
            if scaler is None:
                optimizer.step()
            elif any(x.grad is not None for group in optimizer.param_groups for x in group["params"]):
                scaler.step(optimizer)
            optimizer.zero_grad()
        if scaler is not None:
            scaler.update()

    def state_dict(self) -> dict[str, Any]:
        return {name: optimizer.state_dict() for name, optimizer in self.parts.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Options stay as configured, since a resumed run may change them."""
        if state.keys() != self.parts.keys():
            raise ValueError(f"its optimisers are {', '.join(state)}, not {', '.join(self.parts)}")
        for name, optimizer in self.parts.items():
            # torch matches parameters by their order, which a later release may change.
            own, stored = optimizer.state_dict(), _numbers(state[name])
            numbers = {stored[key]: number for key, number in _numbers(own).items() if key in stored}
            if len(numbers) < len(stored):
                raise ValueError("it trained other parameters")
            optimizer.load_state_dict(own | {"state": {numbers[x]: value for x, value in state[name]["state"].items()}})
            # Fused kernels take a moment to be laid out in memory as its parameter is.
            for parameter, moments in optimizer.state.items():
                for key, value in moments.items():
                    if torch.is_tensor(value) and value.ndim > 1 and value.shape == parameter.shape:
                        moments[key] = torch.empty_like(parameter, dtype=value.dtype).copy_(value)

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self.parts.values() for group in optimizer.param_groups]
