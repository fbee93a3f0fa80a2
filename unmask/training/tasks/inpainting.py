"""Training any network that maps images and holes to a fill, on a recipe's weighted losses."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.conventions import to_signed
from unmask.errors import UnmaskError
from unmask.networks.perceptual import VggFeatures
from unmask.training.data.batch_augment import BatchRng
from unmask.training.data.faces import load_faces
from unmask.training.data.holed_faces import HoledFaces, augment_faces
from unmask.training.losses.adversarial import Adversarial
from unmask.training.losses.fill import Fill
from unmask.training.losses.functional import edge_strength, mean_within, windows
from unmask.training.task import Batch, Examples, Task, check_weights

LOWER_FACE = (0.34375, 0.96875, 0.1875, 0.8125)  # top, bottom, left, right, as fractions of the frame
CALIBRATION_FACES = 48


def examples(
    data: Mapping[str, Any], size: int, rare_share: float = 0, jaw_share: float = 0, parser: str | None = None
) -> tuple[HoledFaces, HoledFaces]:
    training, validation = load_faces(size=size, parser=parser, **data)
    return HoledFaces(training, size, rare_share, jaw_share), HoledFaces(validation, size)


class Inpainting(Task):
    def __init__(
        self,
        model: nn.Module,
        losses: Mapping[str, nn.Module | None],
        weights: Mapping[str, float],
        features: VggFeatures | None = None,
        tokens: nn.Module | None = None,
        window: float = 0.5,
        variety: float = 0,
        bend: bool = True,
    ) -> None:
        """Each of `losses` takes a `Fill`, and has its weight under the same name; a loss of None is left out.

        `window` is the side of that view, as a fraction of the frame's. `variety` is how far faces are relit and bent.
        """
        super().__init__()
        check_weights(weights, losses)
        self.model, self.features, self.tokens = model, features, tokens
        self.losses = nn.ModuleDict({name: loss for name, loss in losses.items() if loss is not None})
        if missing := [name for name in self.losses if name not in weights]:
            raise UnmaskError(f"the loss {missing[0]} has no weight; pass +task.weights.{missing[0]}=1")
        self.weights, self.window, self.variety, self.bend = dict(weights), window, variety, bend
        if used := {name for loss in self.losses.values() for name in getattr(loss, "recognizer_names", ())}:
            self.model.config["trained_against"] = sorted({*self.model.config["trained_against"], *used})

    def discriminators(self) -> list[nn.Module]:
        return [loss.discriminator for loss in self.losses.values() if isinstance(loss, Adversarial)]

    def calibrate(self, examples: Examples) -> None:
        if self.features is not None:
            rng, device = np.random.default_rng(0), self.features.importance.device
            drawn = [examples.draw(int(index), rng) for index in rng.integers(len(examples), size=CALIBRATION_FACES)]
            pixels, focus = (torch.tensor(np.stack([x[key] for x in drawn])).to(device) for key in ("pixels", "focus"))
            self.features.calibrate(windows(to_signed(pixels), focus, min(1, 128 / pixels.shape[1])))

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        return augment_faces(batch, rng, self.variety, self.bend)

    def predict(self, model: Any, batch: Batch, training: bool) -> Fill:
        truth, hole = to_signed(batch["pixels"]), batch["hole"].float()
        return self.fill(truth, model(truth * (1 - hole), hole), batch)

    def fill(self, truth: Tensor, result: Tensor, batch: Batch, **outputs: Any) -> Fill:
        truth = truth * batch["inside"]
        result = torch.where(batch["loss_mask"], result, truth)
        loss_mask = batch["loss_mask"].float()
        return Fill(truth, result, loss_mask, batch, self.features, self.views(batch), outputs, self.tokens)

    def views(self, batch: Batch) -> dict[str, Callable[[Tensor], Tensor]]:
        """A square at the mouth or the jaw, and the lower face at half size."""
        return {"window": partial(windows, centres=batch["focus"], fraction=self.window), "lower_face": _lower_face}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        fill, terms = self.predict(self.model, batch, training=True), {}
        for name, loss in self.losses.items():
            term = loss(fill)
            if isinstance(loss, Adversarial):
                term, terms[f"discriminator_{name.removeprefix('adversarial_')}".removesuffix("_adversarial")] = term
            if not isinstance(term, Tensor) or term.ndim:
                raise UnmaskError(f"the loss {name} must give a tensor of one number, such as a .mean()")
            terms[name] = self.weights[name] * term
        return terms

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """The error is the weighted losses without the adversarial ones. Where there are those, blur counts too."""
        fill = self.predict(model, batch, training=False)
        scores = {name: loss(fill) for name, loss in self.losses.items() if not isinstance(loss, Adversarial)}
        error = torch.stack([self.weights[name] * score.float() for name, score in scores.items()]).sum()
        squares = mean_within((fill.result - fill.truth) ** 2, fill.loss_mask).clamp(min=1e-6)
        edges = (edge_strength(fill.result, fill.loss_mask) / edge_strength(fill.truth, fill.loss_mask)).log().mean()
        scores |= {"hole_psnr": 10 * torch.log10(4 / squares).mean(), "edge_ratio": edges.exp()}
        scores["error"] = error + 0.5 * edges.abs() if self.discriminators() else error
        return scores, self.pictures(fill)

    def pictures(self, fill: Fill) -> Tensor:
        return torch.cat([fill.truth * (1 - fill.loss_mask), fill.result, fill.truth], 3)


def _lower_face(images: Tensor) -> Tensor:
    top, bottom, left, right = (round(fraction * images.shape[-1]) for fraction in LOWER_FACE)
    return F.avg_pool2d(images[..., top:bottom, left:right], 2)
