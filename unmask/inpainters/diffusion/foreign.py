"""`method=diffusers`: a whole inpainting pipeline of diffusers, latent or in pixels, with its own sampler."""

import inspect
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import diffusers
import torch
from PIL import Image
from torch import Tensor, nn

from data_synth.landmarks import Points
from unmask.conventions import to_pixels
from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame
from unmask.inpainters.base import Inpainter
from unmask.inpainters.diffusion import CROPS
from unmask.io.extras import require
from unmask.io.hub import locate
from unmask.io.stored import loading
from unmask.networks.blocks import fuse

UNCONDITIONAL = ("RePaintPipeline", "DDPMPipeline", "DDIMPipeline")  # these inpaint through RePaintPipeline
LIBRARIES = ("diffusers", "transformers", "stable_diffusion", "deepfloyd_if", "kandinsky")  # the last are diffusers'
OURS = ("image", "mask_image", "generator", "output_type", "return_dict", "height", "width")


class DiffusersInpainter(Inpainter):
    is_random, batch_size = True, 1  # some pipelines draw a whole batch's noise from one generator

    def __init__(
        self,
        weights: str | Path | None,
        prompt: str,
        steps: int,
        crop: str,
        size: int | None = None,
        variant: str | None = None,
        **options: Any,
    ) -> None:
        """`options` go to the pipeline's call."""
        if not weights:
            raise UnmaskError("method.weights= must name a diffusers pipeline: a folder or hf://owner/name")
        if crop not in CROPS:
            raise UnmaskError(f"method.crop must be {' or '.join(CROPS)}, not {crop}")
        if not isinstance(steps, int) or steps < 1:
            raise UnmaskError(f"method.steps must be a whole number above 0, not {steps}")
        if size is not None and not (isinstance(size, int) and size > 0 and size % 8 == 0):
            raise UnmaskError(f"method.size must be a multiple of 8, not {size}")
        self.pipeline, self.crop = load_pipeline(weights, variant), crop
        self.networks = nn.ModuleList(x for x in self.pipeline.components.values() if isinstance(x, nn.Module))
        self.size, name = size or _native_size(self.pipeline), type(self.pipeline).__name__
        self.pixels = f"{name}'s own, at {self.size} px"
        accepted = inspect.signature(self.pipeline.__call__).parameters
        if unknown := [key for key in options if key not in accepted or key in OURS]:
            raise UnmaskError(f"{name} has no setting {unknown[0]} that can be changed")
        # The hole is blank, so at less than full strength its grey would show through.
        offered = {"prompt": prompt, "height": self.size, "width": self.size, "strength": 1.0}
        self.options = {key: offered[key] for key in offered if key in accepted} | options
        self.options.setdefault("num_inference_steps", steps)

    def models(self) -> dict[str, Any]:
        raise UnmaskError("an Unmasker of method=diffusers cannot be saved; name its pipeline again when you load it")

    def prepare(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.pipeline.to(runtime.device).set_progress_bar_config(delay=2, disable=None, leave=False)

    def frame(self, landmarks: Points) -> Frame:
        return CROPS[self.crop](landmarks)

    def __call__(self, images: Tensor, holes: Tensor, seeds: Sequence[int]) -> Tensor:
        white_is_kept, fills = type(self.pipeline).__name__ in UNCONDITIONAL, []
        masks = ((holes[:, 0] > 0.5) != white_is_kept).cpu().numpy()
        for pixels, mask, seed in zip(to_pixels(images), masks, seeds, strict=True):
            given = {"image": Image.fromarray(pixels), "mask_image": Image.fromarray(mask).convert("L")}
            with self.runtime.inference(), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The preprocess method")  # RePaintPipeline warns of its own call
                output = self.pipeline(
                    **given, generator=torch.Generator().manual_seed(seed), output_type="np", **self.options
                )
            if any(output.get("nsfw_content_detected") or output.get("nsfw_detected") or ()):
                raise UnmaskError("the pipeline's safety checker withheld the picture; try another seed")
            fills.append(torch.from_numpy(output.images[0]).permute(2, 0, 1) * 2 - 1)
        return fuse(images, torch.stack(fills).to(images.device), holes)


def load_pipeline(source: str | Path, variant: str | None) -> Any:
    """From safetensors, and of the libraries' own classes only, since a folder may name any code."""
    weights = f"*/*model.{variant}*safetensors" if variant else "*/*model.safetensors"
    folder = locate(source, ["*.json", "*.txt", "*.model", weights, *["*/*model-0*.safetensors"] * (not variant)])
    with loading("diffusers pipeline", folder):
        index = json.loads((folder / "model_index.json").read_bytes())
        libraries = {part[0] for part in index.values() if isinstance(part, list) and part[0]}
        if foreign := libraries.difference(LIBRARIES):
            raise ValueError(f"it names the code {min(foreign)}, which is not run")
        if "transformers" in libraries:
            require("transformers", "pipelines")
        options = {"use_safetensors": True, "variant": variant, "trust_remote_code": False}
        if index["_class_name"] not in UNCONDITIONAL:
            return diffusers.AutoPipelineForInpainting.from_pretrained(folder, **options)
        settings = diffusers.DDPMScheduler.load_config(folder / "scheduler")
        if settings.get("prediction_type", "epsilon") != "epsilon":
            raise ValueError("diffusers' RePaint takes only models that predict the noise; use method=repaint")
        scheduler = diffusers.RePaintScheduler.from_config(settings)
        return diffusers.RePaintPipeline.from_pretrained(folder, scheduler=scheduler, **options)


def _native_size(pipeline: Any) -> int:
    side = pipeline.unet.config.sample_size if hasattr(pipeline, "unet") else None
    side = side or getattr(pipeline, "default_sample_size", None)
    if not isinstance(side, int):
        raise UnmaskError(f"say at which size {type(pipeline).__name__} draws, with method.size=")
    return side * getattr(pipeline, "vae_scale_factor", 1)
