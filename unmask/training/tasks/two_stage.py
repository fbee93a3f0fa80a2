"""Training a generator whose coarse stage has losses of its own, and takes drafts."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.conventions import to_signed
from unmask.errors import UnmaskError
from unmask.networks.blocks import enlarge
from unmask.networks.coarse import Draft
from unmask.training.data.batch_augment import BatchRng
from unmask.training.losses.fill import Fill, View
from unmask.training.task import Batch
from unmask.training.tasks.inpainting import Inpainting

DRAFT_SIGMAS = (0.08, 1.5)


class TwoStage(Inpainting):
    def __init__(self, model: nn.Module, refine_every: int | None = 1, draft_share: float = 0, **options: Any) -> None:
        """All examples train the first stage, and one in `refine_every` the second; with None, none does.

        `draft_share` of them come with a noisy view of the truth.
        """
        super().__init__(model, **options)
        if refine_every is not None and not (isinstance(refine_every, int) and refine_every > 0):
            raise UnmaskError(f"task.refine_every must be a whole number above 0, or null, not {refine_every}")
        self.refine_every, self.draft_share = refine_every, draft_share
        if refine_every is None:
            self.model.refining.requires_grad_(False)

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        batch = super().augment(batch, rng)
        least, most = DRAFT_SIGMAS
        sigma, side = least * (most / least) ** rng.uniform(), self.model.size // 2
        noise = sigma.view(-1, 1, 1, 1) * rng.normal(side, side, 3)
        return batch | {"draft_noise": noise, "sigma": sigma.where(rng.uniform() < self.draft_share, torch.inf)}

    def predict(self, model: Any, batch: Batch, training: bool) -> Fill:
        truth, every = to_signed(batch["pixels"]), (training and self.refine_every) or 1
        draft = draft_of(truth, batch) if training else None
        coarse, result = model(truth, batch["hole"].float(), self.refine_every is not None, draft, every)
        return self.fill(truth[::every], result, subsample(batch, every), coarse=coarse_view(truth, coarse, batch))


def draft_of(truth: Tensor, batch: Batch) -> Draft:
    """A draft has a prior's detail, a quarter of the frame's.

    Even an absent one goes through its layer, since DDP refuses parameters that get no gradient.
    """
    return Draft(enlarge(F.avg_pool2d(truth, 4)) + batch["draft_noise"].permute(0, 3, 1, 2), batch["sigma"])


def coarse_view(truth: Tensor, coarse: Tensor, batch: Batch) -> View:
    return View(F.avg_pool2d(truth, 2), coarse, F.max_pool2d(batch["loss_mask"].float(), 2))


def subsample(batch: Batch, every: int) -> Batch:
    return {name: value[::every] if value.ndim else value for name, value in batch.items()}
