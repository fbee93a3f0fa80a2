"""DINOv2's small vision transformer (Oquab et al. 2023)."""

from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from timm.models.vision_transformer import checkpoint_filter_fn, vit_small_patch14_dinov2


def load_dinov2(weights: Path, size: int) -> Any:
    """For pictures of this side, to which its table of positions is resampled."""
    network = vit_small_patch14_dinov2(img_size=size, num_classes=0)
    network.load_state_dict(checkpoint_filter_fn(load_file(weights), network))
    return network.eval()
