"""One person's invented face: the generator's decisions, averaged over time and moved with the head."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from data_synth.landmarks import Points
from unmask.inpainters.gan import GanInpainter
from unmask.networks.blocks import unit_rms
from unmask.networks.coarse import Features
from unmask.networks.detail import halve
from unmask.networks.layout_generator import Structure

LEAST_RATE = 0.15  # the fraction of the memory that a new drawing replaces, when nothing has changed
NEW_POSE = 0.06  # the landmarks' shift, as a fraction of the crop, at which it replaces all
NEW_LIGHT = 16  # the same for colours, in grey levels round the hole
CLEAR_VIEW = (0.5, 0.85)  # the visibilities between which a drawing starts to count
_REACH = 0.08  # of a landmark's pull, as a fraction of the crop
_GRID = 32


class View(NamedTuple):
    landmarks: Points  # as fractions of the crop
    change: float  # since the last drawing, as `NEW_LIGHT`
    visibility: float


@dataclass
class Memory:
    """Empty until the first drawing."""

    arrays: dict[str, np.ndarray]

    def draw(self, inpainter: GanInpainter, images: Tensor, holes: Tensor, view: View) -> Tensor:
        """As the inpainter would, for one face."""
        generator, is_large = inpainter.generator, images.shape[-1] != inpainter.size
        known, gaps = halve(images, holes) if is_large else (images, holes)
        known = torch.where(gaps > 0.5, 0, known)
        expression = int(self.arrays["expression"]) if "expression" in self.arrays else inpainter.expression
        chosen = None if expression is None else torch.tensor([int(expression)], device=images.device)
        with inpainter.runtime.inference():
            structure = self._recall(generator.structure(known, gaps, None, chosen), view)
            if expression is None:
                expression = int(structure.expression[0, :2].argmax())
            self.arrays["expression"] = np.array(int(expression))
            fill = generator.draw(known, gaps, structure)
            return inpainter.detail(images, holes, fill) if inpainter.detail and is_large else fill

    def _recall(self, new: Structure, view: View) -> Structure:
        landmarks, trust = view.landmarks, float(np.interp(view.visibility, CLEAR_VIEW, (0, 1)))
        layers = {"parts": new.parts, "coarse": new.coarse, **new.features._asdict()}
        if "landmarks" in self.arrays:
            before = self.arrays["landmarks"]
            grid = torch.from_numpy(_shifts(before, landmarks)).to(new.parts.device)
            rate = min(1, LEAST_RATE + pose_change(before, landmarks) / NEW_POSE)
            for name, layer in layers.items():
                old = _warped(torch.from_numpy(self.arrays[name]).to(layer.device), grid)
                weight = rate if name == "parts" else min(1, max(rate, view.change / NEW_LIGHT))
                layers[name] = old.lerp(layer.float(), trust * weight).to(layer.dtype)
        self.arrays |= {name: x.float().cpu().numpy() for name, x in layers.items()} | {"landmarks": landmarks}
        features = Features(unit_rms(layers["middle"]), unit_rms(layers["fine"]))
        return Structure(layers["coarse"], features, new.expression, layers["parts"])


def pose_change(before: Points, after: Points) -> float:
    return float(np.linalg.norm(after - before, axis=1).mean())


def _shifts(before: Points, after: Points) -> np.ndarray:
    """(1, 2, G, G): how far back each place of the crop lay, following the landmarks near it and fading to 0."""
    places = (np.mgrid[:_GRID, :_GRID].T + 0.5) / _GRID
    weights = np.exp(-0.5 * np.square((places[:, :, None] - after) / _REACH).sum(3))
    shifts = weights @ (before - after) / (weights.sum(2, keepdims=True) + 0.05)
    return shifts.transpose(2, 0, 1)[None].astype(np.float32)


def _warped(layer: Tensor, shifts: Tensor) -> Tensor:
    size = layer.shape[-1]
    still = F.affine_grid(torch.eye(2, 3, device=layer.device)[None], [1, 1, size, size], align_corners=False)
    grid = still + 2 * F.interpolate(shifts, size, mode="bilinear").permute(0, 2, 3, 1)
    return F.grid_sample(layer, grid.clamp(1 / size - 1, 1 - 1 / size), align_corners=False)
