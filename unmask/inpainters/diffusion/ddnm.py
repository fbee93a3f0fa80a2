"""DDNM and DDNM+ (Wang et al. 2023)."""

import torch
from torch import Tensor

from unmask.inpainters.diffusion.problem import CLEAN, Problem


def ddnm(problem: Problem, eta: float = 0.85, noise: float = 0) -> Tensor:
    """`noise` is the observation's standard deviation on a scale of 0 to 1; above 0 this is DDNM+."""
    observed, sigma_y, x = problem.observed, 2 * noise, problem.noise()
    clean = x
    for at, to in problem.schedule.moves:
        if to > at:  # time travel starts from the prediction as it was before projecting
            x = problem.diffuse(clean, CLEAN, to)
            continue
        clean, predicted, _ = problem.denoise(x, at)
        if not sigma_y:
            x = problem.ddim(torch.where(problem.known, observed, clean), predicted, to, eta)
            continue
        alpha_t, sigma_t = problem.schedule.scales(to)
        if sigma_t > alpha_t * sigma_y:
            seen = alpha_t * observed + (sigma_t**2 - (alpha_t * sigma_y) ** 2) ** 0.5 * problem.noise()
        else:
            trust = sigma_t * (1 - eta**2) ** 0.5 / (alpha_t * sigma_y)
            seen = alpha_t * clean.lerp(observed, trust) + eta * sigma_t * problem.noise()
        x = torch.where(problem.known, seen, problem.ddim(clean, predicted, to, eta))
    return x
