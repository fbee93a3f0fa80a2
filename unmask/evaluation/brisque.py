"""BRISQUE (Mittal et al. 2012): piq's features, with the regressor read from the authors' own file.

`piq.brisque` can only download its regressor and unpickle it, so its steps are called one by one.
"""

from pathlib import Path

import torch
from piq.brisque import _natural_scene_statistics, _rbf_kernel, _scale_features
from piq.functional import imresize, rgb2yiq

from unmask.conventions import Pixels
from unmask.evaluation.catalog import Score
from unmask.evaluation.inputs import as_pixels

_MIN_SIDE = 14  # the 7 px window, at half scale


class Brisque:
    def __init__(self, libsvm_model: Path) -> None:
        header, _, body = libsvm_model.read_text(encoding="ascii").partition("\nSV\n")
        settings = dict(line.split(maxsplit=1) for line in header.splitlines())
        self.gamma, self.rho = float(settings["gamma"]), float(settings["rho"])
        rows = [line.split() for line in body.splitlines()]
        sparse = [dict(entry.split(":") for entry in row[1:]) for row in rows]
        self.coefficients = torch.tensor([float(row[0]) for row in rows], dtype=torch.float64)
        self.vectors = torch.tensor([[float(row.get(str(i), 0)) for i in range(1, 37)] for row in sparse]).double()

    def __call__(self, pixels: Pixels) -> Score:
        height, width = pixels.shape[:2]
        if min(height, width) < _MIN_SIDE:
            return f"smaller than {_MIN_SIDE} px"
        grey = rgb2yiq(torch.tensor(as_pixels(pixels)).permute(2, 0, 1)[None].float())[:, :1].round()
        if grey.min() == grey.max():
            return "the picture is flat"
        try:
            scales = [_natural_scene_statistics(x) for x in (grey, imresize(grey, sizes=(height // 2, width // 2)))]
        except AssertionError:  # how piq says that a distribution has only one side
            return "the picture is flat"
        features = _scale_features(torch.cat(scales, dim=-1)).double()
        return (_rbf_kernel(features, self.vectors.T, self.gamma) @ self.coefficients).item() - self.rho
