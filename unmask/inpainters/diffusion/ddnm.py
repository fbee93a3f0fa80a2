"""DDNM and DDNM+ (Wang et al. 2023)."""

import torch
from torch import Tensor

from unmask.inpainters.diffusion.problem import CLEAN, Problem


def ddnm(problem: Problem, eta: float = 0.85, noise: float = 0) -> Tensor:
    """`noise` is the observation's standard deviation on a scale of 0 to 1; above 0 this is DDNM+."""
    observed, sigma, x = problem.observed, 2 * noise, problem.noise()
    clean = x
    for at, to in problem.schedule.moves:
        if to > at:  # time travel starts from the prediction as it was before projecting
            x = problem.diffuse(clean, CLEAN, to)
            continue
        clean, predicted, _ = problem.denoise(x, at)
        if not sigma:
            x = problem.ddim(torch.where(problem.known, observed, clean), predicted, to, eta)
            continue
        signal, spread = problem.schedule.scales(to)
        if spread > signal * sigma:
            seen = signal * observed + (spread**2 - (signal * sigma) ** 2) ** 0.5 * problem.noise()
        else:
            trust = spread * (1 - eta**2) ** 0.5 / (signal * sigma)
            seen = signal * clean.lerp(observed, trust) + eta * spread * problem.noise()
        x = torch.where(problem.known, seen, problem.ddim(clean, predicted, to, eta))
    return x
