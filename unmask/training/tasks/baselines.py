"""Training the baselines, whose losses also look outside the hole and at earlier stages."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from unmask.conventions import to_signed
from unmask.networks.baselines.edgeconnect import canny_edges, grey
from unmask.training.losses.fill import Fill, View
from unmask.training.losses.functional import centroids, windows
from unmask.training.task import Batch
from unmask.training.tasks.inpainting import Inpainting


class BaselineInpainting(Inpainting):
    """Beside the `frame`, whose known pixels are the truth's, a loss can name these views.

    output, coarse   a stage's whole picture
    known            the output, with a mask that leaves out the hole
    hole             the hole, on grey
    window           a square round the hole
    """

    def predict(self, model: Any, batch: Batch, training: bool) -> Fill:
        truth, hole = to_signed(batch["pixels"]), batch["hole"].float()
        return self.painted(truth, model.paint(truth * (1 - hole), hole), batch)

    def painted(self, truth: Tensor, pictures: dict[str, Tensor], batch: Batch, **outputs: View) -> Fill:
        inside = batch["inside"].float()
        outputs |= {name: View(truth * inside, picture * inside, inside) for name, picture in pictures.items()}
        outputs["known"] = outputs["output"]._replace(loss_mask=inside * ~batch["hole"])
        return self.fill(truth, pictures["output"], batch, **outputs)

    def views(self, batch: Batch) -> dict[str, Callable[[Tensor], Tensor]]:
        centres = centroids(batch["hole"]) / self.model.size
        window = partial(windows, centres=centres, fraction=self.window)
        return super().views(batch) | {"window": window, "hole": batch["loss_mask"].mul}


class EdgeInpainting(BaselineInpainting):
    """It adds the view `edges`: the true grey picture, with an edge map as its second channel."""

    def __init__(self, model: Any, joint_start: float, **options: Any) -> None:
        """The painter is given true edges until `joint_start`, a fraction of the schedule."""
        super().__init__(model, **options)
        self.joint_start = joint_start

    def predict(self, model: Any, batch: Batch, training: bool) -> Fill:
        truth, hole, inside = to_signed(batch["pixels"]), batch["hole"].float(), batch["inside"].float()
        true_edges = canny_edges(truth, inside)
        is_apart = training and batch["progress"] < self.joint_start
        pictures = model.paint(truth * (1 - hole), hole, true_edges if is_apart else None)
        real, fake = (torch.cat([grey(truth), x], 1) * inside for x in (true_edges, pictures.pop("edges")))
        return self.painted(truth, pictures, batch, edges=View(real, fake, inside))
