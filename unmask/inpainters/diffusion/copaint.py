"""CoPaint (Zhang et al. 2023)."""

import torch
from torch import Tensor

from unmask.inpainters.diffusion.problem import Problem

SHRINK, RETRIES = 0.8, 12
ANCHOR, ANCHOR_GROWTH = 1e-4, 1.01


def copaint(problem: Problem, gradient_steps: int = 2, rate: float = 0.02, growth: float = 1.012) -> Tensor:
    """Deterministic DDIM steps, before each of which x is moved until its prediction matches the known pixels."""
    schedule, x = problem.schedule, problem.noise()
    for at, to in schedule.moves:
        if to > at:
            x = problem.diffuse(x, at, to)
            continue
        done, (alpha_t, sigma_t) = schedule.top - at, schedule.scales(at)
        step_size = rate * growth**done * alpha_t / schedule.scales(0)[0]
        x, clean = _descend(problem, x, at, int(gradient_steps), step_size, ANCHOR * ANCHOR_GROWTH**done)
        x = problem.ddim(clean, (x - alpha_t * clean) / sigma_t, to)
    return x


@torch.enable_grad()
def _descend(
    problem: Problem, start: Tensor, level: int, steps: int, rate: float, anchor: float
) -> tuple[Tensor, Tensor]:
    """The moved x and its clipped prediction. Each picture has its own rate, so none depends on its batch."""

    def evaluate(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = x.detach().requires_grad_()
        clean = problem.denoise(x, level).clean.clamp(-1, 1)
        loss = problem.known * (problem.observed - clean) ** 2 + anchor * (x - start) ** 2
        return x, clean, loss.sum((1, 2, 3), keepdim=True)

    x, clean, loss = evaluate(start)
    rates = torch.full_like(loss, rate)
    for _ in range(steps):
        (gradient,), origin, before = torch.autograd.grad(loss.sum(), x), x.detach(), loss.detach()
        for retry in range(RETRIES + 2):
            x, clean, loss = evaluate(origin - rates * gradient)
            failed = ~(loss <= before) & (rates > 0)
            if not failed.any():  # waits for the device, but spares a dozen network calls
                break
            rates = torch.where(failed, rates * SHRINK * (retry < RETRIES), rates)
    return x.detach(), clean.detach()
