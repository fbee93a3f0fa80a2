"""The forward process of a DDPM: x_t = alpha_t * x_0 + sigma_t * noise."""

from diffusers import DDPMScheduler
from torch import Tensor


class NoiseSchedule:
    """Not a module's buffer, since casting a network to half precision would round it."""

    def __init__(self, scheduler: DDPMScheduler) -> None:
        self.alphas_cumprod: Tensor = scheduler.alphas_cumprod.clamp(min=1e-9)

    def scales(self, timesteps: Tensor) -> tuple[Tensor, Tensor]:
        """alpha_t and sigma_t, each (N, 1, 1, 1), at (N,) or () timesteps."""
        self.alphas_cumprod = self.alphas_cumprod.to(timesteps.device)  # copied only once
        kept = self.alphas_cumprod[timesteps.view(-1, 1, 1, 1)]
        return kept.sqrt(), (1 - kept).sqrt()
