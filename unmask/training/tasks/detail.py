"""Training the detail network. It learns on real faces at half size, so it serves any generator."""

from collections.abc import Callable
from typing import Any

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
    def __init__(self, model: DetailNetwork, **options: Any) -> None:
        super().__init__(model, **options)
        self.side = round(self.window * model.size / 32) * 32

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        return batch | {"noise": rng.normal(1, self.side, self.side)}

    def predict(self, model: Any, batch: Batch, training: bool) -> Fill:
        """The losses see the window alone."""
        truth, hole = to_signed(batch["pixels"]), batch["hole"].float()
        windows = Windows.around(batch["focus"] * model.size, self.side, self.side, model.size, step=2)
        cut = {name: windows.cut(batch[name]) for name in ("inside", "loss_mask")}
        fills = F.avg_pool2d(window := windows.cut(truth), 2)
        noise = batch["noise"] if training else windows.cut(model.noise.expand(len(truth), -1, -1, -1))
        # Neither step reads the truth in the hole.
        return self.fill(window, model.draw(truth, hole, fills, crispness(truth, hole), windows, noise), batch | cut)

    def views(self, batch: Batch) -> dict[str, Callable[[Tensor], Tensor]]:
        return {}
