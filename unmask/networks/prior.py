"""Any pixel-space DDPM in diffusers' format, with its schedule and its crop, as one denoiser."""

import json
from pathlib import Path
from typing import Any, NamedTuple, Self

import diffusers
import torch
from diffusers import DDPMScheduler, __version__
from torch import Tensor, nn

from unmask.io.files import atomic_write
from unmask.io.hub import Pushable, destination, locate
from unmask.io.stored import FORMAT, SHIPPED, check_format, loading, save_half
from unmask.networks.denoiser import FaceUNet
from unmask.networks.noise_schedule import NoiseSchedule
from unmask.networks.uvit import UViT

# A folder may name any class, but only these are ever built.
NETWORKS: dict[str, Any] = {
    "UNet2DModel": lambda: diffusers.UNet2DModel,
    "UViT": lambda: UViT,
    "FaceUNet": lambda: FaceUNet,
}
INDEX, OURS = "model_index.json", "unmask.json"
WEIGHTS = "diffusion_pytorch_model.safetensors"


class Prediction(NamedTuple):
    clean: Tensor
    noise: Tensor
    variance: Tensor | None = None  # the network's own output, if it has learnt one


class Prior(nn.Module, Pushable):
    def __init__(self, unet: Any, scheduler: DDPMScheduler, crop: str | None = None) -> None:
        super().__init__()
        self.unet, self.scheduler, self.crop = unet, scheduler, crop
        config, settings = unet.config, scheduler.config
        self.predicts, self.variance_type = settings["prediction_type"], settings["variance_type"]
        if config.in_channels != 3 or config.out_channels not in (3, 6) or config.get("num_class_embeds"):
            raise ValueError("it is not an unconditional model of RGB pixels")
        if self.predicts not in ("epsilon", "v_prediction", "sample"):
            raise ValueError(f"it predicts {self.predicts}, not the noise, v or the sample")
        sides = {config.sample_size} if isinstance(config.sample_size, int) else set(config.sample_size or ())
        if len(sides) != 1:
            raise ValueError(f"its sample_size, {config.sample_size}, is not a square")
        self.size, self.schedule = sides.pop(), NoiseSchedule(scheduler)
        self.is_conditional = isinstance(unet, UViT | FaceUNet)

    @property
    def alphas_cumprod(self) -> Tensor:
        return self.schedule.alphas_cumprod

    def forward(self, x: Tensor, timesteps: Tensor, *known: Tensor) -> Prediction:
        """From (N, 3, S, S) noisy pictures at (N,) or () timesteps. A conditional prior also takes pixels and holes."""
        alpha_t, sigma_t = self.schedule.scales(timesteps)
        output = self.unet(x, timesteps, *known).sample.float()
        output, variance = output[:, :3], output[:, 3:] if output.shape[1] == 6 else None
        if self.predicts == "epsilon":
            return Prediction((x - sigma_t * output) / alpha_t, output, variance)
        clean = output if self.predicts == "sample" else alpha_t * x - sigma_t * output
        return Prediction(clean, (x - alpha_t * clean) / sigma_t, variance)

    def save_pretrained(self, target: str | Path, overwrite: bool = False) -> None:
        """A folder that diffusers' `DDPMPipeline.from_pretrained` also opens."""
        library = type(self.unet).__module__ if self.is_conditional else "diffusers"
        parts = {"unet": [library, type(self.unet).__name__], "scheduler": ["diffusers", "DDPMScheduler"]}
        texts = {
            f"{name}/{part.config_name}": json.dumps(
                {key: value for key, value in json.loads(part.to_json_string()).items() if key != "_name_or_path"},
                indent=2,
            )
            for name, part in (("unet", self.unet), ("scheduler", self.scheduler))
        }
        texts[OURS] = json.dumps({"format": FORMAT, "crop": self.crop})
        texts[INDEX] = json.dumps({"_class_name": "DDPMPipeline", "_diffusers_version": __version__, **parts}, indent=2)
        with destination(target, overwrite) as folder:
            save_half(self.unet, folder / "unet" / WEIGHTS)
            for name, text in texts.items():
                with atomic_write(folder / name) as temporary:
                    temporary.write_text(text + "\n")

    @classmethod
    def from_pretrained(cls, source: str | Path | None = None) -> Self:
        """A folder, a training run's output or the hub's `owner/name`; by default, the shipped prior."""
        folder = locate(source or SHIPPED / "prior", ["*.json", "*diffusion_pytorch_model.safetensors", "*model.bin"])
        with loading("diffusion prior", folder), torch.random.fork_rng([]):
            if (folder / "vae").exists() or (folder / "vqvae").exists():
                raise ValueError("it works on latents, not on pixels")
            # Early models, Google's among them, have everything in one folder.
            unet, scheduler = (folder / x if (folder / x).is_dir() else folder for x in ("unet", "scheduler"))
            name = json.loads((unet / "config.json").read_bytes()).get("_class_name", "a foreign model")
            if name not in NETWORKS:
                raise ValueError(f"it holds {name}, not {' or '.join(NETWORKS)}")
            ours: Any = json.loads((folder / OURS).read_bytes()) if (folder / OURS).exists() else {"format": FORMAT}
            check_format(ours)
            network, notes = NETWORKS[name]().from_pretrained(
                unet, use_safetensors=(unet / WEIGHTS).exists(), low_cpu_mem_usage=False, output_loading_info=True
            )
            if notes["missing_keys"]:
                raise ValueError(f"its weights lack {notes['missing_keys'][0]}")
            settings = json.loads((scheduler / "scheduler_config.json").read_bytes())
            if "beta_schedule" not in settings and not settings.get("trained_betas"):
                raise ValueError(f"its scheduler, {settings.get('_class_name')}, is not a DDPM's")
            return cls(network.float(), DDPMScheduler.from_config(settings), ours.get("crop")).eval()
