"""A small denoiser: convolutions on the fine grids and a transformer on the coarsest (Hoogeboom et al. 2023)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from diffusers import ConfigMixin, DDPMScheduler, ModelMixin
from diffusers.configuration_utils import register_to_config
from diffusers.utils import BaseOutput
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.networks.blocks import SelfAttention, conv, upsample
from unmask.networks.noise_schedule import NoiseSchedule

SIGMA_DETAIL = 0.12  # the noise level under which the input's own pixels are passed through
SIGMA_MAX = 300  # higher levels look alike to the network
EMBEDDING, FREQUENCIES = 44, 12
HEAD_GAIN = 0.2  # the head reads many unit inputs, so its steps would be too long at the other layers' rate


@dataclass
class Denoised(BaseOutput):
    """As diffusers' `UNet2DOutput`, whose module takes a second to import."""

    sample: Tensor


def layer_norm(x: Tensor) -> Tensor:
    """Over each position's channels."""
    return F.layer_norm(x.permute(0, 2, 3, 1), x.shape[1:2]).permute(0, 3, 1, 2)


class Block(nn.Module):
    """A residual block whose hidden channels are scaled and shifted by the noise level."""

    def __init__(self, width: int, transformer: bool = False) -> None:
        super().__init__()
        hidden, kernel = (3 * width, 1) if transformer else (width, 3)
        self.attention = SelfAttention(width) if transformer else nn.Identity()
        self.first, self.second = conv(width, hidden, kernel), conv(hidden, width, kernel, gain=0.3)
        self.modulate = nn.Linear(EMBEDDING, 2 * hidden, bias=False)
        nn.init.zeros_(self.modulate.weight)

    def forward(self, x: Tensor, level: Tensor) -> Tensor:
        scale, shift = self.modulate(level)[..., None, None].chunk(2, 1)
        x = self.attention(x)
        return x + self.second(F.silu(torch.addcmul(shift, self.first(layer_norm(x)), 1 + scale)))


class UViT(ModelMixin, ConfigMixin):
    """It predicts the clean picture on a cosine schedule, with the known pixels as a second input or without them."""

    @register_to_config
    def __init__(
        self,
        sample_size: int = 64,
        widths: Sequence[int] = (64, 128, 192),
        depths: Sequence[int] = (3, 5, 5),
        in_channels: int = 3,
        out_channels: int = 3,
    ) -> None:
        """`widths` and `depths` are by level, from half the picture's size down. The last level is the transformer."""
        super().__init__()
        if len(widths) != len(depths) or sample_size % 2 ** len(widths):
            raise ValueError(f"each width needs a depth, and sample_size must be a multiple of {2 ** len(widths)}")
        self.schedule = NoiseSchedule(DDPMScheduler(beta_schedule="squaredcos_cap_v2"))
        self.embed = nn.Sequential(
            nn.Linear(2 * FREQUENCIES, EMBEDDING), nn.SiLU(), nn.Linear(EMBEDDING, EMBEDDING), nn.SiLU()
        )
        self.stem = conv(2 * in_channels + 2, widths[0], 4, 2, gain=1.4)
        self.encoder, self.decoder, self.down, self.up = (nn.ModuleList() for _ in range(4))
        for width, below, depth in zip(widths, widths[1:], depths, strict=False):
            self.encoder.append(nn.ModuleList(Block(width) for _ in range(depth // 2)))
            self.decoder.insert(0, nn.ModuleList(Block(width) for _ in range(depth - depth // 2)))
            self.down.append(conv(width, below, 2, 2))
            self.up.insert(0, upsample(below, width))
        side = sample_size >> len(widths)
        self.position = nn.Parameter(0.5 * torch.randn(1, widths[-1], side, side))
        self.transformer = nn.ModuleList(Block(widths[-1], transformer=True) for _ in range(depths[-1]))
        self.head = nn.Sequential(conv(widths[0], 4 * out_channels, gain=0.01), nn.PixelShuffle(2))

    def forward(
        self, sample: Tensor, timestep: Tensor, known: Tensor | None = None, holes: Tensor | None = None
    ) -> Denoised:
        """From (N, 3, S, S) pictures at (N,) or () timesteps. `known` is 0 where `holes` is 1; by default, all over."""
        if known is None or holes is None:
            known, holes = torch.zeros_like(sample), torch.ones_like(sample[:, :1])
        alpha_t, sigma_t = self.schedule.scales(timestep.to(sample.device))
        sigma = sigma_t / alpha_t
        frequencies = torch.linspace(0.15, 2.5, FREQUENCIES, device=sample.device)
        phases = sigma.clamp(max=SIGMA_MAX).log().view(-1, 1) * frequencies
        level = self.embed(torch.cat([phases.sin(), phases.cos()], 1))
        # Both masks, since GPUs are far faster on eight channels than on seven.
        layers = torch.cat([x.permute(0, 2, 3, 1) for x in (sample, known, holes, 1 - holes)], 3)
        output = self._unet(layers.permute(0, 3, 1, 2), level).float()
        # Karras et al. 2022's preconditioning, with the standard deviation of fine detail in place of the data's,
        # so that the layers need not carry loud noise to the output.
        c_skip = SIGMA_DETAIL**2 / (sigma**2 + SIGMA_DETAIL**2)
        return Denoised(c_skip / alpha_t * sample + HEAD_GAIN * (1 - c_skip).sqrt() * output)

    def _unet(self, layers: Tensor, level: Tensor) -> Tensor:
        def run(blocks: nn.Module, x: Tensor) -> Tensor:
            for block in blocks.children():
                x = block(x, level)
            return x

        x, skips = self.stem(layers), []
        for blocks, down in zip(self.encoder, self.down, strict=True):
            skips.append(run(blocks, x))
            x = down(layer_norm(skips[-1]))
        x = run(self.transformer, x + self.position.to(x.dtype))
        for blocks, up in zip(self.decoder, self.up, strict=True):
            x = run(blocks, skips.pop() + up(layer_norm(x)))
        return self.head(layer_norm(x))
