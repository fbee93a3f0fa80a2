"""After Li et al. 2017: a VGG-style encoder, a fully connected code, and a decoder that unpools where it pooled.

Batch norm is added, since without it a short run learns little more than the mean colour.
"""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from unmask.networks.baselines.base import RELU, Baseline, layer, to_picture

# The widths along each stage, in multiples of the first layer's.
ENCODER = ((1, 1), (1, 2, 2), (2, 4, 4), (4, 8, 8, 8, 8))
DECODER = ((8, 2, 2, 2, 4), (4, 2, 2), (2, 2, 1), (1, 1, 1))


class Gfc(Baseline):
    stride = 16

    def __init__(self, size: int = 128, width: int = 32, code: int = 4096, trained_against: Sequence[str] = ()) -> None:
        super().__init__(size, width, code=code, trained_against=trained_against)

        def stage(factors: Sequence[int]) -> nn.Sequential:
            return nn.Sequential(*(layer(a * width, b * width) for a, b in pairwise(factors)))

        self.stem, self.head = layer(3, width), to_picture(width)
        self.encoder, self.decoder = (nn.ModuleList(map(stage, stages)) for stages in (ENCODER, DECODER))
        cells = 8 * width * (size // self.stride) ** 2
        self.code = nn.Sequential(nn.Linear(cells, code), RELU(), nn.Linear(code, cells), RELU())

    def paint(self, known: Tensor, holes: Tensor) -> dict[str, Tensor]:
        x, switches = self.stem(known), []
        for stage in self.encoder:
            x, places = F.max_pool2d(stage(x), 2, return_indices=True)
            switches.append(places)
        x = self.code(x.flatten(1)).reshape(x.shape)
        for stage in self.decoder:
            x = stage(F.max_unpool2d(x, switches.pop(), (2, 2)))
        return {"output": self.head(x)}
