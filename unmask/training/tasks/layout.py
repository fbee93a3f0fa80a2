"""Training the layout generator: stage one predicts layouts, and stage two learns to draw true ones."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from unmask.conventions import to_signed
from unmask.errors import UnmaskError
from unmask.networks.layout_generator import LayoutGenerator
from unmask.networks.layouts import UNKNOWN, colour_layout, expression_of
from unmask.networks.renderer import NOISE_CHANNELS, STRIDE
from unmask.networks.windows import Windows
from unmask.training.data.batch_augment import BatchRng
from unmask.training.losses.fill import Fill
from unmask.training.losses.functional import centroids
from unmask.training.task import Batch
from unmask.training.tasks.two_stage import TwoStage, coarse_view, draft_of, subsample


class LayoutInpainting(TwoStage):
    def __init__(
        self, model: LayoutGenerator, window: Sequence[float], predicted_fraction: float = 0, **options: Any
    ) -> None:
        """The renderer draws a `window` on the hole, whose width and height are fractions of the frame's side.

        It is given the predicted layout for `predicted_fraction` of its examples, and wherever the true one is unknown.
        """
        if not isinstance(model, LayoutGenerator) or options.get("refine_every", 1) is None:
            raise UnmaskError(
                "this recipe trains both stages of a LayoutGenerator; for others use experiment=two-stage"
            )
        super().__init__(model, **options)
        self.width, self.height = (round(side * model.size / (2 * STRIDE)) * 2 * STRIDE for side in window)
        self.predicted_fraction = predicted_fraction

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        return super().augment(batch, rng) | {
            "noise": rng.normal(self.height, self.width, NOISE_CHANNELS),
            "shift": 0.04 * self.model.size * rng.normal(2),
            "predicted": rng.uniform() < self.predicted_fraction,
        }

    def predict(self, model: Any, batch: Batch, training: bool) -> Fill:
        truth, hole, layout = to_signed(batch["pixels"]), batch["hole"].float(), batch["layout"]
        known, expression = truth * (1 - hole), expression_of(layout)
        given = (draft_of(truth, batch), expression) if training else (None, None)
        structure = model.structure(known, hole, *given)
        outputs = {
            "coarse": coarse_view(truth, structure.coarse, batch),
            "layout": (structure, layout),
            "expression": (structure.expression, expression),
        }
        if not training:
            return self.fill(truth, model(known, hole), batch, **outputs)
        faces, drawn = slice(None, None, self.refine_every), subsample(batch, self.refine_every or 1)
        is_guessed = (drawn["layout"] == UNKNOWN) | drawn["predicted"][:, None, None]
        layout = torch.where(is_guessed, structure.layout(faces), drawn["layout"])
        windows = self._windows(drawn)
        patches = model.render(known, hole, structure, layout, faces, windows, drawn["noise"].permute(0, 3, 1, 2))
        drawn["loss_mask"] = windows.paste(torch.zeros_like(drawn["loss_mask"]), windows.cut(drawn["loss_mask"]))
        return self.fill(truth[faces], windows.paste(truth[faces], patches), drawn, **outputs)

    def views(self, batch: Batch) -> dict[str, Callable[[Tensor], Tensor]]:
        return super().views(batch) | {"window": self._windows(batch).cut}

    def pictures(self, fill: Fill) -> Tensor:
        layout = F.interpolate(colour_layout(fill.outputs["layout"][0].layout()), scale_factor=2)
        return torch.cat([layout.where(fill.loss_mask > 0, fill.truth), fill.result, fill.truth], 3)

    def _windows(self, batch: Batch) -> Windows:
        centres = centroids(batch["hole"]) + batch.get("shift", 0)
        return Windows.around(centres, self.width, self.height, self.model.size, STRIDE)
