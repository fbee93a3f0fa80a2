"""Training the detail network. It learns on real faces at half size, blurred, so it serves any generator."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from unmask.conventions import to_signed
from unmask.networks.detail import DetailNetwork, crispness
from unmask.networks.windows import Windows
from unmask.training.data.batch_augment import BatchRng
from unmask.training.losses.fill import Fill
from unmask.training.task import Batch
from unmask.training.tasks.inpainting import Inpainting


class Detailing(Inpainting):
    def __init__(self, model: DetailNetwork, softness: float, **options: Any) -> None:
        """A fill is softer than a real face; the half-size faces are blended with their blur by up to `softness`."""
        super().__init__(model, **options)
        self.softness, self.side = softness, round(self.window * model.size / 32) * 32

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        return batch | {"noise": rng.normal(1, self.side, self.side), "softness": self.softness * rng.uniform(1, 1, 1)}

    def predict(self, model: Any, batch: Batch, training: bool) -> Fill:
        """The losses see the window alone."""
        truth, hole = to_signed(batch["pixels"]), batch["hole"].float()
        windows = Windows.around(batch["focus"] * model.size, self.side, self.side, model.size, step=2)
        cut = {name: windows.cut(batch[name]) for name in ("inside", "loss_mask")}
        small = F.avg_pool2d(window := windows.cut(truth), 2)
        blurred = F.avg_pool2d(small, 3, 1, 1, count_include_pad=False)
        fills = torch.lerp(small, blurred, batch["softness"] if training else self.softness / 2)
        noise = batch["noise"] if training else windows.cut(model.noise.expand(len(truth), -1, -1, -1))
        # Neither step reads the truth in the hole.
        return self.fill(window, model.draw(truth, hole, fills, crispness(truth, hole), windows, noise), batch | cut)

    def views(self, batch: Batch) -> dict[str, Callable[[Tensor], Tensor]]:
        return {}
