"""A published inpainter in ONNX."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unmask.errors import UnmaskError
from unmask.inpainters.base import Inpainter
from unmask.io.onnx import open_onnx
from unmask.io.registry import sha256
from unmask.networks.blocks import fuse

MOST_DRIFT = 0.25  # of the known pixels on average, in [-1, 1]; a wrong range moves them by about 1


class OnnxInpainter(Inpainter):
    batch_size = 1  # which many exports have fixed

    def __init__(
        self,
        path: str | Path | None,
        size: int | None = None,
        image_range: Sequence[float] = (0, 1),
        mask_range: Sequence[float] = (0, 1),
        output_range: Sequence[float] = (0, 1),
        check: bool = True,
    ) -> None:
        """The model takes an (N, 3, S, S) RGB image and an (N, 1, S, S) mask, and first gives a whole picture.

        The ranges are the values of black and white, and for the mask those of a known pixel and of the hole.
        """
        if not path:
            raise UnmaskError("method.path= must name an ONNX file, or hf://owner/name/file.onnx")
        self.image_range, self.mask_range = _pair("image_range", image_range), _pair("mask_range", mask_range)
        self.output_range, self.path, self.check = _pair("output_range", output_range), path, check
        self.model = open_onnx(str(path))
        shapes = {entry.name: entry.shape for entry in self.model.session.get_inputs()}
        by_channels = {shape[1]: name for name, shape in shapes.items() if len(shape) == 4}
        if len(shapes) != 2 or by_channels.keys() != {3, 1}:
            raise UnmaskError(f"{path} takes {shapes}, not an (N, 3, S, S) image and an (N, 1, S, S) mask")
        self.inputs = by_channels[3], by_channels[1]
        sides = {side for shape in shapes.values() for side in shape[2:] if isinstance(side, int)} | {size} - {None}
        if len(sides) != 1 or not isinstance(side := sides.pop(), int) or side < 8:
            raise UnmaskError(f"{path} takes {shapes}; method.size= must be the side of a square that fits, not {size}")
        self.size = side

    def models(self) -> dict[str, Any]:
        raise UnmaskError("an Unmasker of an ONNX model cannot be saved; name its file again when you load it")

    def weights_sum(self) -> str:
        return " ".join(sha256(file)[:16] for file in self.model.files)

    def __call__(self, images: Tensor, holes: Tensor, seeds: Sequence[int]) -> Tensor:
        pictures = torch.lerp(*self.image_range, images.cpu() / 2 + 0.5) * (1 - holes.cpu())
        pairs = zip(pictures.split(1), torch.lerp(*self.mask_range, holes.cpu()).split(1), strict=True)
        black, white = self.output_range
        fills = ((torch.cat([self._run(*pair) for pair in pairs]) - black) / (white - black) * 2 - 1).to(images.device)
        if self.check and ((fills - images).abs() * (1 - holes)).sum() > MOST_DRIFT * 3 * (1 - holes).sum():
            raise UnmaskError(
                f"{self.path} does not give the known pixels back, so method.image_range, mask_range or output_range "
                "is wrong for it; if it draws only the hole, pass method.check=false"
            )
        return fuse(images, fills, holes)

    def _run(self, image: Tensor, mask: Tensor) -> Tensor:
        feed = {}
        for name, values in zip(self.inputs, (image, mask), strict=True):
            dtype = self.model.dtypes[name]
            feed[name] = np.ascontiguousarray((values.round() if dtype is np.uint8 else values).numpy(), dtype)
        try:
            output = self.model.session.run(None, feed)[0]
        except Exception as error:  # onnxruntime's errors share no base class
            raise UnmaskError(f"{self.path} failed at {self.size} px: {str(error).splitlines()[0]}") from error
        if output.shape != image.shape:
            raise UnmaskError(f"{self.path} gives the shape {output.shape}, not its image's")
        return torch.from_numpy(output).float()


def _pair(name: str, values: Any) -> tuple[Tensor, Tensor]:
    match list(values) if isinstance(values, Sequence) else None:
        case [int() | float() as first, int() | float() as second] if first != second:
            return torch.tensor(float(first)), torch.tensor(float(second))
    raise UnmaskError(f"method.{name} must be two different numbers, such as [0,255], not {values}")
