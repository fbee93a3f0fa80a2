"""DDRM (Kawar et al. 2022), for inpainting."""

import torch
from torch import Tensor

from unmask.inpainters.diffusion.problem import Problem


def ddrm(problem: Problem, eta: float = 0.85, eta_b: float = 1, noise: float = 0) -> Tensor:
    """Equations 7 and 8, on x / alpha_t. `noise` is the observation's standard deviation on a scale of 0 to 1."""
    schedule, observed, sigma_y = problem.schedule, problem.observed, 2 * noise
    alpha_t, sigma_t = schedule.scales(schedule.top)
    sigma, fresh = sigma_t / alpha_t, problem.noise()
    x = alpha_t * torch.where(problem.known, observed + max(sigma**2 - sigma_y**2, 0) ** 0.5 * fresh, sigma * fresh)
    for at, to in schedule.moves:
        if to > at:
            x = problem.diffuse(x, at, to)
            continue
        clean, predicted, _ = problem.denoise(x, at)
        alpha_t, sigma_t = schedule.scales(to)
        sigma, kept, fresh = sigma_t / alpha_t, (1 - eta**2) ** 0.5, problem.noise()
        if sigma >= sigma_y:
            seen = clean.lerp(observed, eta_b if sigma else 1) + (sigma**2 - (eta_b * sigma_y) ** 2) ** 0.5 * fresh
        else:
            seen = clean + sigma * (kept * (observed - clean) / sigma_y + eta * fresh)
        x = alpha_t * torch.where(problem.known, seen, clean + sigma * (kept * predicted + eta * fresh))
    return x
