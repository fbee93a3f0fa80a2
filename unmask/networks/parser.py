"""A face parser: a small decoder on frozen DINOv2 features, which carry over from frontal faces to profiles."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F

from unmask.io.stored import StoredNetwork
from unmask.networks.blocks import Residual, conv
from unmask.networks.dinov2 import BLOCKS, TOKEN_WIDTH
from unmask.networks.layouts import Part

SIZE = 256


class Parser(StoredNetwork):
    shipped = "parser"

    def __init__(self, widths: Sequence[int] = (32, 48, 64, 96)) -> None:
        """`widths` are those at 1/2, 1/4, 1/8 and 1/16 of the picture."""
        super().__init__(widths=widths)
        inputs = [3, *widths[:-2]]
        self.down = nn.ModuleList(conv(a, b, 4, 2, gain=1.4) for a, b in zip(inputs, widths[:-1], strict=True))
        self.from_tokens = conv(len(BLOCKS) * TOKEN_WIDTH, widths[-1], 1, gain=0.5)
        self.decode = nn.ModuleList(Residual(width) for width in widths[1:])
        self.up = nn.ModuleList(conv(b, a, 1) for a, b in zip(widths, widths[1:], strict=False))  # noqa: RUF007
        self.head = conv(widths[0], len(Part), gain=0.1)

    def forward(self, images: Tensor, tokens: Tensor) -> Tensor:
        """Logits, (N, parts, S / 2, S / 2)."""
        skips = [images]
        for layer in self.down:
            skips.append(F.relu(layer(skips[-1])))
        x = self.from_tokens(tokens)
        for block, up, skip in zip(self.decode[::-1], self.up[::-1], skips[:0:-1], strict=True):
            x = skip + F.interpolate(up(block(x)), skip.shape[2:], mode="bilinear")
        return self.head(F.relu(x)).float()
