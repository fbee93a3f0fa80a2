"""Muon (Jordan 2024) for hidden layers and Adam for the rest. torch's own Muon refuses convolutions."""

from __future__ import annotations

import torch
from torch import Tensor, nn

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def orthogonalize(matrix: Tensor, bfloat16: bool = False, steps: int = 5) -> Tensor:
    """The matrix with its singular values pushed to about 1."""
    wide = matrix if len(matrix) <= matrix.shape[1] else matrix.T
    x = (wide / (wide.norm() + 1e-12)).to(torch.bfloat16 if bfloat16 else torch.float32)
    a, b, c = NEWTON_SCHULZ
    for _ in range(steps):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x if wide is matrix else x.T


class MuonAdam(torch.optim.Optimizer):
    """Orthogonal updates are scaled to the size of Adam's (Liu 2025), so one learning rate serves both."""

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
        for parameter in group["params"]:
            gradient, state = parameter.grad, self.state[parameter]
            if gradient is None:
                continue
            hidden = parameter.ndim > 1 and min(parameter.shape[:2]) >= 16
            if not state:
                state.update(mean=torch.zeros_like(parameter), steps=0)
                if not (hidden and group["muon"]):
                    state["square"] = torch.zeros_like(parameter)
            state["steps"] += 1
            state["mean"].lerp_(gradient, 1 - beta1)
            if hidden:
                parameter.mul_(1 - rate * group["weight_decay"])
            if "square" in state:
                state["square"].lerp_(gradient.square(), 1 - beta2)
                spread = (state["square"] / (1 - beta2 ** state["steps"])).sqrt_().add_(1e-8)
                parameter.addcdiv_(state["mean"], spread, value=-rate / (1 - beta1 ** state["steps"]))
            else:
                # Moving the channels last makes the flattening free for channels-last weights.
                ahead = gradient.lerp(state["mean"], beta1).movedim(1, -1)
                update = orthogonalize(ahead.flatten(1), self.bfloat16)
                scale = 0.2 * max(update.shape) ** 0.5
                parameter.add_(update.reshape(ahead.shape).movedim(-1, 1), alpha=-rate * scale)
