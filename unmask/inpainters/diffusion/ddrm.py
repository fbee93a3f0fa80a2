"""DDRM (Kawar et al. 2022), for inpainting."""

import torch
from torch import Tensor

from unmask.inpainters.diffusion.problem import Problem


def ddrm(problem: Problem, eta: float = 0.85, eta_b: float = 1, noise: float = 0) -> Tensor:
    """Equations 7 and 8, on x / sqrt(alpha). `noise` is the observation's standard deviation on a scale of 0 to 1."""
    schedule, observed, sigma = problem.schedule, problem.observed, 2 * noise
    signal, spread = schedule.scales(schedule.top)
    level, fresh = spread / signal, problem.noise()
    x = signal * torch.where(problem.known, observed + max(level**2 - sigma**2, 0) ** 0.5 * fresh, level * fresh)
    for at, to in schedule.moves:
        if to > at:
            x = problem.diffuse(x, at, to)
            continue
        clean, predicted, _ = problem.denoise(x, at)
        signal, spread = schedule.scales(to)
        level, kept, fresh = spread / signal, (1 - eta**2) ** 0.5, problem.noise()
        if level >= sigma:
            seen = clean.lerp(observed, eta_b if level else 1) + (level**2 - (eta_b * sigma) ** 2) ** 0.5 * fresh
        else:
            seen = clean + level * (kept * (observed - clean) / sigma + eta * fresh)
        x = signal * torch.where(problem.known, seen, clean + level * (kept * predicted + eta * fresh))
    return x
