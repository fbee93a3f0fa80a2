"""After Nazeri et al. 2019: one generator completes the Canny edges, and a second paints from them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from unmask.networks.baselines.base import Baseline, Shortcut, doubling, layer, reflecting
from unmask.networks.blocks import conv, fuse


def grey(images: Tensor) -> Tensor:
    """(N, 3, H, W) in [-1, 1] to (N, 1, H, W) in [0, 1]."""
    return (images * images.new_tensor([0.2125, 0.7154, 0.0721])[:, None, None]).sum(1, keepdim=True) / 2 + 0.5


def canny_edges(images: Tensor, valid: Tensor) -> Tensor:
    """(N, 1, H, W) edges that depend on the `valid` pixels alone, after a Gaussian of 2 px for each 256 of the side."""
    from skimage.feature import canny  # slow to import

    levels, masks = grey(images.float())[:, 0].cpu().numpy(), (valid[:, 0] > 0.5).cpu().numpy()
    edges = [canny(x, images.shape[-1] / 128, mask=mask) for x, mask in zip(levels, masks, strict=True)]
    return torch.from_numpy(np.stack(edges))[:, None].to(images)


def _generator(inputs: int, outputs: int, width: int, blocks: int) -> nn.Sequential:
    normed, deep = partial(layer, norm=nn.InstanceNorm2d, reflect=True), 4 * width
    return nn.Sequential(
        normed(inputs, width, 7),
        normed(width, 2 * width, 4, 2, reflect=False),
        normed(2 * width, deep, 4, 2, reflect=False),
        *(Shortcut(normed(deep, deep, dilation=2), normed(deep, deep, activation=nn.Identity)) for _ in range(blocks)),
        doubling(deep, 2 * width, norm=nn.InstanceNorm2d),
        doubling(2 * width, width, norm=nn.InstanceNorm2d),
        reflecting(conv(width, outputs, 7, gain=0.1)),
    )


class EdgeConnect(Baseline):
    stride = 4

    def __init__(self, size: int = 256, width: int = 64, blocks: int = 8, trained_against: Sequence[str] = ()) -> None:
        super().__init__(size, width, blocks=blocks, trained_against=trained_against)
        self.sketcher, self.painter = _generator(3, 1, width, blocks), _generator(4, 3, width, blocks)

    def paint(self, known: Tensor, holes: Tensor, true_edges: Tensor | None = None) -> dict[str, Tensor]:
        """Given `true_edges`, it paints from those in the hole, and not from its own."""
        seen = canny_edges(known, 1 - holes)
        edges = self.sketcher(torch.cat([grey(known), seen, holes], 1)).sigmoid()
        guide = fuse(seen, edges if true_edges is None else true_edges, holes)
        # The painter is given no mask, so its hole is white.
        return {"edges": edges, "output": self.painter(torch.cat([known + holes, guide], 1)).tanh()}
