"""DINOv2's small vision transformer (Oquab et al. 2023)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.io.registry import fetch

BLOCKS, TOKEN_WIDTH = (2, 5, 8), 384


def load_dinov2(weights: Path, size: int | tuple[int, ...]) -> Any:
    """For pictures of this side, or height and width, to which its table of positions is resampled."""
    from timm.models.vision_transformer import checkpoint_filter_fn, vit_small_patch14_dinov2  # takes a second

    network = vit_small_patch14_dinov2(img_size=size, num_classes=0)
    network.load_state_dict(checkpoint_filter_fn(load_file(weights), network))
    return network.eval()


class Dinov2Tokens(nn.Module):
    """(N, 3, H, W) in [-1, 1], resized to `size`, to the joined tokens of some `blocks`, at 1/14 of that size."""

    def __init__(self, size: Sequence[int] = (196, 196), blocks: Sequence[int] = BLOCKS) -> None:
        super().__init__()
        self.size, self.blocks = tuple(size), list(blocks)
        self.network = load_dinov2(fetch("dinov2"), self.size).requires_grad_(False)
        self.network.prune_intermediate_layers(self.blocks)
        for block in self.network.blocks:
            block.attn.fused_attn = False  # on so few tokens the fused kernel's backward pass is slower on CPUs

    def forward(self, images: Tensor) -> Tensor:
        images = 2.2 * F.interpolate(images, self.size, mode="bilinear", antialias=True) + 0.22  # ImageNet's range
        return torch.cat(self.network.forward_intermediates(images, self.blocks, norm=True, intermediates_only=True), 1)
