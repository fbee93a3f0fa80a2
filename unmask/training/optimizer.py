"""Muon (Jordan 2024) for hidden layers and Adam for the rest. torch's own Muon refuses convolutions."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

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


class MuonAdam(torch.optim.Optimizer):
    """Orthogonal updates are scaled to the size of Adam's (Liu 2025), so one learning rate serves both.

    Parameters are updated in groups, since a GPU takes longer to start a small kernel than to run it.
    """

    def __init__(
        self, task: nn.Module, muon: bool, betas: tuple[float, float], weight_decay: float, bfloat16: bool = False
    ) -> None:
        trained = [parameter for parameter in task.parameters() if parameter.requires_grad]
        super().__init__(trained, {"lr": 0.0, "muon": muon, "betas": tuple(betas), "weight_decay": weight_decay})
        self.bfloat16 = bfloat16

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        rate, (beta1, beta2) = group["lr"], group["betas"]
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        by_age: dict[int, list[Tensor]] = defaultdict(list)
        moved = [parameter for parameter in group["params"] if parameter.grad is not None]
        for parameter in moved:
            state = self.state[parameter]
            if not state:
                state.update(mean=torch.zeros_like(parameter), steps=0)
                if not (_is_hidden(parameter) and group["muon"]):
                    state["square"] = torch.zeros_like(parameter)
            state["steps"] += 1
            (by_age[state["steps"]] if "square" in state else by_shape[parameter.shape]).append(parameter)
        torch._foreach_lerp_(self._parts(moved, "mean"), self._parts(moved, "grad"), 1 - beta1)
        if hidden := list(filter(_is_hidden, moved)):
            torch._foreach_mul_(hidden, 1 - rate * group["weight_decay"])
        for steps, parameters in by_age.items():
            self._adam(parameters, rate / (1 - beta1**steps), beta2, steps)
        for parameters in by_shape.values():
            self._muon(parameters, rate, beta1)

    def _parts(self, parameters: list[Any], name: str) -> list[Tensor]:
        return [x.grad if name == "grad" else self.state[x][name] for x in parameters]

    def _adam(self, parameters: list[Tensor], rate: float, beta2: float, steps: int) -> None:
        gradients, means, squares = (self._parts(parameters, name) for name in ("grad", "mean", "square"))
        torch._foreach_lerp_(squares, torch._foreach_mul(gradients, gradients), 1 - beta2)
        spreads = torch._foreach_div(squares, 1 - beta2**steps)
        torch._foreach_sqrt_(spreads)
        torch._foreach_add_(spreads, 1e-8)
        torch._foreach_addcdiv_(parameters, means, spreads, -rate)

    def _muon(self, parameters: list[Tensor], rate: float, beta1: float) -> None:
        # Moving the channels last makes the flattening free for channels-last weights.
        gradients, means = (
            torch.stack([x.movedim(1, -1) for x in self._parts(parameters, name)]) for name in ("grad", "mean")
        )
        updates = orthogonalize(gradients.lerp_(means, beta1).flatten(2), self.bfloat16)
        scale = 0.2 * max(updates.shape[1:]) ** 0.5
        updates = gradients.copy_(updates.reshape(gradients.shape)).movedim(-1, 2)
        torch._foreach_add_(parameters, updates.unbind(), alpha=-rate * scale)
