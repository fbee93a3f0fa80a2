"""Our own sampler: a few steps of a network that is shown the known pixels."""

from torch import Tensor

from unmask.inpainters.diffusion.problem import Problem


def conditional(problem: Problem, eta: float = 0) -> Tensor:
    """The network need not be steered toward the observation, so plain DDIM steps do."""
    x = problem.noise()
    for at, to in problem.schedule.moves:
        if to > at:
            x = problem.diffuse(x, at, to)
            continue
        clean, noise, _ = problem.denoise(x, at)
        x = problem.ddim(problem.observed.where(problem.known, clean), noise, to, eta)
    return x
