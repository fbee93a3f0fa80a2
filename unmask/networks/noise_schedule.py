"""The forward process of a DDPM: x_t = alpha_t * x_0 + sigma_t * noise."""

import torch
from diffusers import DDPMScheduler
from torch import Tensor, nn


class NoiseSchedule(nn.Module):
    bits: Tensor

    def __init__(self, scheduler: DDPMScheduler) -> None:
        super().__init__()
        # Held as integers, so that it follows a network to its device but not to half precision.
        self.register_buffer("bits", scheduler.alphas_cumprod.clamp(min=1e-9).view(torch.int32), persistent=False)

    @property
    def alphas_cumprod(self) -> Tensor:
        return self.bits.view(torch.float32)

    def scales(self, timesteps: Tensor) -> tuple[Tensor, Tensor]:
        """alpha_t and sigma_t, each (N, 1, 1, 1), at (N,) or () timesteps."""
        kept = self.alphas_cumprod[timesteps.view(-1, 1, 1, 1)]
        return kept.sqrt(), (1 - kept).sqrt()
