"""dlib's face recognition ResNet (King 2017) in PyTorch, where it runs in batches and gives gradients."""

import io
import math
import re

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

LEVELS = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))  # width and blocks; all but the first start by halving
MEAN = (122.782, 117.001, 104.298)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, halves: bool) -> None:
        super().__init__()
        self.halves = halves
        self.first = nn.Conv2d(inputs, outputs, 3, 2 if halves else 1, 0 if halves else 1)
        self.second = nn.Conv2d(outputs, outputs, 3, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(F.relu(self.first(x)))
        if self.halves:  # dlib adds tensors of different shapes as if padded with zeros
            x = F.pad(F.avg_pool2d(x, 2), (0, 0, 0, 0, 0, y.shape[1] - x.shape[1]))
            y = F.pad(y, (0, x.shape[3] - y.shape[3], 0, x.shape[2] - y.shape[2]))
        return F.relu(x + y)


class DlibResNet(nn.Module):
    stages = ("blocks.2", "blocks.6", "blocks.9", "blocks.12")  # the last block of each level that has a grid

    def __init__(self, content: bytes | None = None) -> None:
        """From the bytes of dlib_face_recognition_resnet_model_v1.dat; without them, the weights are random."""
        super().__init__()
        self.stem, self.blocks, inputs = nn.Conv2d(3, 32, 7, 2), nn.Sequential(), 32
        for level, (width, count) in enumerate(LEVELS):
            for block in range(count):
                self.blocks.append(_Block(inputs, width, halves=level > 0 and block == 0))
                inputs = width
        self.project = nn.Linear(256, 128, bias=False)
        self.requires_grad_(False)
        if content is not None:
            self._read(content)

    def _read(self, content: bytes) -> None:
        convolutions = [layer for layer in self.modules() if isinstance(layer, nn.Conv2d)]
        stored = zip(convolutions, _tensors(content, rb"con_\d?", 0), _tensors(content, rb"affine_", 0), strict=True)
        for layer, parameters, affine in stored:
            (gain, shift), count = affine.chunk(2), layer.out_channels
            layer.weight.copy_(parameters[:-count].view_as(layer.weight) * gain.view(-1, 1, 1, 1))
            layer.bias.copy_(parameters[-count:] * gain + shift)  # type: ignore[union-attr]
        self.project.weight.copy_(_tensors(content, rb"fc_2", 2)[0].view(256, 128).T)

    def forward(self, chips: Tensor) -> Tensor:
        """(N, 3, 150, 150) in [-1, 1] to (N, 128)."""
        x = ((chips + 1) * 127.5 - torch.stack([chips.new_full((1, 1), x) for x in MEAN])) / 256
        x = self.blocks(F.relu(F.max_pool2d(self.stem(x), 3, 2)))
        return self.project(x.mean((2, 3))).float()


def _tensors(content: bytes, layer: bytes, numbers_before: int) -> list[Tensor]:
    """The flat parameters of each layer of a kind. A layer is its name, then some numbers, then a tensor."""
    file, found = io.BytesIO(content), []
    for name in re.finditer(rb"\x01[\x04-\x07]" + layer, content):
        file.seek(name.end())
        # An integer is a byte that gives its length, then that many. A tensor has a version and four sides.
        numbers = [int.from_bytes(file.read(file.read(1)[0] & 15), "little") for _ in range(numbers_before + 5)]
        found.append(torch.from_numpy(np.frombuffer(content, "<f4", math.prod(numbers[-4:]), file.tell()).copy()))
    return found
