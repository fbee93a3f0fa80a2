"""What every sampler is given: the observation, a denoiser, a schedule and noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from unmask.errors import UnmaskError
from unmask.networks.prior import Prediction

CLEAN = -1  # the level below the first timestep
MOST_CALLS = 1_000_000


class Schedule:
    """Levels 0 to steps - 1 are rising timesteps. `moves` walks from the top to CLEAN, with RePaint's jumps."""

    def __init__(
        self,
        alphas_cumprod: Tensor,
        steps: int,
        jump_length: int = 1,
        repeats: int = 1,
        variance_type: str = "fixed_small",
        sigmas: tuple[float, float] | None = None,
    ) -> None:
        """The levels are evenly spaced, as in the papers, unless `sigmas` gives a range for `log_spaced`."""
        for name, value in (("steps", steps), ("jump_length", jump_length), ("repeats", repeats)):
            if not isinstance(value, int) or value < 1:
                raise UnmaskError(f"method.{name} must be a whole number above 0, not {value}")
        if steps > len(alphas_cumprod):
            raise UnmaskError(f"method.steps={steps} is more than the prior's {len(alphas_cumprod)}")
        if repeats > 1 and jump_length >= steps:
            raise UnmaskError(f"method.jump_length={jump_length} must be less than method.steps={steps}")
        if steps * repeats > MOST_CALLS:
            raise UnmaskError(f"method.steps times method.repeats may be at most {MOST_CALLS:,}")
        self.variance_type, self.top = variance_type, steps - 1
        even = [level * len(alphas_cumprod) // steps for level in range(steps)]
        self.timesteps = log_spaced(alphas_cumprod, steps, *sigmas) if sigmas else even
        self.alphas_cumprod: list[float] = [*alphas_cumprod[self.timesteps].tolist(), 1.0]
        self.moves = []
        for level in reversed(range(steps)):
            if level % jump_length == 0 and level < steps - jump_length:
                back_down = [(at, at - 1) for at in range(level + jump_length, level, -1)]
                self.moves += [(level, level + jump_length), *back_down] * (repeats - 1)
            self.moves.append((level, level - 1))
        self.calls = sum(to < at for at, to in self.moves)

    def timestep(self, level: int, device: torch.device) -> Tensor:
        """Filled in on the device, since a copy from the host would wait for it."""
        return torch.full((), self.timesteps[level], device=device)

    def scales(self, level: int) -> tuple[float, float]:
        """alpha_t and sigma_t: the factors of the clean picture and of the noise."""
        return self.alphas_cumprod[level] ** 0.5, (1 - self.alphas_cumprod[level]) ** 0.5

    def sigma(self, level: int) -> float:
        """The noise level on the clean picture's scale."""
        return (1 / self.alphas_cumprod[level] - 1) ** 0.5


def log_spaced(alphas_cumprod: Tensor, steps: int, sigma_min: float, sigma_max: float) -> list[int]:
    """Timesteps at noise levels in geometric progression, and then the last, since only there is pure noise right."""
    if not 0 < sigma_min <= sigma_max < math.inf:
        raise UnmaskError(f"method.sigma_min={sigma_min} must be above 0 and at most method.sigma_max={sigma_max}")
    sigmas, last = (1 / alphas_cumprod.cpu() - 1).sqrt(), len(alphas_cumprod) - 1
    wanted = torch.linspace(math.log(sigma_min), math.log(sigma_max), steps - 1).exp()
    found, levels = torch.cat([torch.searchsorted(sigmas, wanted), torch.tensor([last])]), torch.arange(steps)
    # Where many steps would share a timestep, they are moved apart.
    return ((found - levels).cummax(0).values.clamp(max=last + 1 - steps) + levels).tolist()


@dataclass(frozen=True)
class Problem:
    observed: Tensor  # (N, C, H, W)
    known: Tensor  # (N, 1, H, W) bool: the papers' m
    denoise: Callable[[Tensor, int], Prediction]  # from a picture at a level
    schedule: Schedule
    noise: Callable[[], Tensor]  # fresh, from each picture's own generator

    def diffuse(self, x: Tensor, at: int, to: int) -> Tensor:
        """The forward process between two levels, in one draw."""
        kept = self.schedule.alphas_cumprod[to] / self.schedule.alphas_cumprod[at]
        return kept**0.5 * x + (1 - kept) ** 0.5 * self.noise()

    def ddim(self, clean: Tensor, noise: Tensor, to: int, eta: float = 0) -> Tensor:
        """A picture at a level from a prediction; `eta` is how much of its noise is fresh."""
        alpha_t, sigma_t = self.schedule.scales(to)
        return alpha_t * clean + sigma_t * (eta * self.noise() + (1 - eta**2) ** 0.5 * noise if eta else noise)


def shrink(images: Tensor, holes: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Pictures and their holes at a prior's size. A pixel is known only if all that it covers is."""
    return F.adaptive_avg_pool2d(images, size), F.adaptive_max_pool2d(holes, size)
