"""Our own sampler: a few steps of a network that is shown the known pixels."""

import math

from torch import Tensor

from unmask.inpainters.diffusion.problem import CLEAN, Problem


def conditional(problem: Problem, eta: float = 0) -> Tensor:
    """DPM-Solver++(2M) (Lu et al. 2022), since a few DDIM steps would draw faces too near the mean.

    With `eta` above 0, that fraction of each step's noise is fresh, and the steps are of first order.
    """
    schedule, x = problem.schedule, problem.noise()
    last: tuple[Tensor, float] | None = None  # the last step's prediction, and its length in log sigma
    for at, to in schedule.moves:
        if to > at:
            x, last = problem.diffuse(x, at, to), None
            continue
        estimate = clean = problem.observed.where(problem.known, problem.denoise(x, at).clean)
        if to != CLEAN and not eta:
            length = math.log(schedule.sigma(at) / schedule.sigma(to))
            if last:
                estimate = clean + length / (2 * last[1]) * (clean - last[0])
            last = clean, length
        alpha_t, sigma_t = schedule.scales(at)
        x = problem.ddim(estimate, (x - alpha_t * estimate) / sigma_t, to, eta)
    return x
