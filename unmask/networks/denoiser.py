"""The network of `experiment=prior` and of the shipped prior. It is biased on purpose; `UViT` is not."""

from collections.abc import Sequence

import torch
from diffusers import ConfigMixin, DDPMScheduler, ModelMixin
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from unmask.networks.blocks import Residual, conv
from unmask.networks.coarse import CoarseStage
from unmask.networks.noise_schedule import NoiseSchedule
from unmask.networks.uvit import Denoised

DETAIL = 0.1  # the noise level under which the input's own pixels are passed through
EMBEDDING = 64
LARGEST_SIGMA = 1256  # the network is told of no more, though the last step has it
SHADING_POWER, SHADING_CYCLES = 0.01, 6  # the spectrum of what doubt overlooks: its height, and its width a picture


class FaceUNet(ModelMixin, ConfigMixin):
    """The generator's coarse stage, whose weights it can start from, told the noise level and given a finer head.

    It predicts the clean picture, so its narrow layers need not carry the noise.
    """

    @register_to_config
    def __init__(
        self,
        sample_size: int = 128,
        widths: Sequence[int] = (64, 128, 192),
        in_channels: int = 3,
        out_channels: int = 3,
        doubt: float = 1,
        normalised: bool = False,
        least_sigma: float = 0,
    ) -> None:
        """Outside training it takes the noise for `doubt` times what it is, and for at least `least_sigma`.

        A small network reads shapes into noise, and sampling piles them up. Doubt trades variety for whole faces.
        """
        super().__init__()
        fine, detail = widths[0], 3 * widths[0] // 2
        self.schedule = NoiseSchedule(DDPMScheduler(beta_schedule="squaredcos_cap_v2"))  # the network is tied to it
        self.trunk = CoarseStage(2 * sample_size, widths, (1, 2, 3), "self", normalised)
        self.from_noisy = conv(in_channels, fine, 4, 4, gain=0.3)
        self.detail_from_noisy, self.detail_from_trunk = (
            conv(in_channels, detail, 4, 4),
            conv(fine, detail, 1, gain=0.5),
        )
        self.detail = Residual(detail)
        self.head = nn.Sequential(conv(detail, 16 * out_channels, gain=0.01), nn.PixelShuffle(4))
        self.hidden_widths = [block.first.out_channels for block in self.modules() if isinstance(block, Residual)]
        self.embed = nn.Sequential(nn.Linear(16, EMBEDDING), nn.SiLU(), nn.Linear(EMBEDDING, EMBEDDING), nn.SiLU())
        self.modulate = nn.Linear(EMBEDDING, 2 * sum(self.hidden_widths), bias=False)
        nn.init.zeros_(self.modulate.weight)

    def forward(
        self, sample: Tensor, timestep: Tensor, known: Tensor | None = None, holes: Tensor | None = None
    ) -> Denoised:
        """`known` is 0 where `holes` is 1. Without them, everything is hole."""
        if known is None or holes is None:
            known, holes = torch.zeros_like(sample), torch.ones_like(sample[:, :1])
        alpha_t, sigma_t = self.schedule.scales(timestep.to(sample.device).expand(len(sample)))
        true_sigma = sigma = (sigma_t / alpha_t).clamp(max=LARGEST_SIGMA)
        scaled = sample * (1 + sigma**2).sqrt()
        if not self.training:
            sigma = (sigma * self.config.doubt).clamp(self.config.least_sigma, LARGEST_SIGMA)
            sample = scaled * (1 + sigma**2).rsqrt()
        waves = sigma.log().view(-1, 1) * torch.linspace(0.15, 2, 8, device=sample.device)
        level = self.embed(torch.cat([waves.sin(), waves.cos()], 1))
        modulations = iter(self.modulate(level)[..., None, None].split([2 * x for x in self.hidden_widths], 1))

        def run(x: Tensor, *layers: nn.Module) -> Tensor:
            for layer in layers:
                x = layer(x, *next(modulations).chunk(2, 1)) if isinstance(layer, Residual) else layer(x)
            return x

        trunk = self.trunk
        features = trunk.features(trunk.stem(torch.cat([known, holes], 1)) + self.from_noisy(sample), run).fine
        detail = run(self.detail_from_trunk(features) + self.detail_from_noisy(sample), self.detail)
        # Karras et al. 2022's preconditioning, with the standard deviation of fine detail in place of the data's.
        passed = DETAIL**2 / (sigma**2 + DETAIL**2)
        clean = passed * scaled + (1 - passed).sqrt() * (trunk.head(features) + self.head(detail))
        if self.config.least_sigma and not self.training:
            clean = clean + _overlooked_shading(scaled - clean, true_sigma)
        return Denoised(clean)


def _overlooked_shading(rest: Tensor, sigma: Tensor) -> Tensor:
    """Wiener's estimate of the smooth part of what a doubting network took for noise. Without it, fills have a seam."""
    size = rest.shape[-1]
    down, across = (cycles(size, 1 / size, device=rest.device) for cycles in (torch.fft.fftfreq, torch.fft.rfftfreq))
    power = SHADING_POWER / (1 + (down[:, None].hypot(across) / SHADING_CYCLES) ** 4)
    return torch.fft.irfft2(torch.fft.rfft2(rest.float()) * (power / (power + sigma**2)))
