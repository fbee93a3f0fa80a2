"""RePaint (Lugmayr et al. 2022)."""

import math

import torch
from torch import Tensor

from unmask.inpainters.diffusion.problem import CLEAN, Problem


def repaint(problem: Problem) -> Tensor:
    """Ancestral steps, before each of which the known pixels are set to the observation, noised to that level."""
    schedule, x = problem.schedule, problem.noise()
    for at, to in schedule.moves:
        if to > at:
            x = problem.diffuse(x, at, to)
            continue
        x = torch.where(problem.known, problem.diffuse(problem.observed, CLEAN, at), x)
        clean, _, learnt = problem.denoise(x, at)
        now, then = schedule.alphas_cumprod[at], schedule.alphas_cumprod[to]
        beta = 1 - now / then
        # The mean of q(x_s | x_t, x_0): Ho et al. 2020, equation 7.
        x = then**0.5 * beta / (1 - now) * clean.clamp(-1, 1) + (1 - beta) ** 0.5 * (1 - then) / (1 - now) * x
        if to != CLEAN:
            x += _variance(schedule.variance_type, learnt, beta * (1 - then) / (1 - now), beta) ** 0.5 * problem.noise()
    return x


def _variance(kind: str, learnt: Tensor | None, small: float, large: float) -> Tensor | float:
    if learnt is not None and kind == "learned":
        return learnt.clamp(min=0)
    if learnt is not None and kind == "learned_range":  # Nichol and Dhariwal 2021, equation 15
        return (math.log(small) + (learnt + 1) / 2 * math.log(large / small)).exp()
    return large if kind.startswith("fixed_large") else small
