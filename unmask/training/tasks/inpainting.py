"""Training the generator: its coarse stage alone, or both stages against two discriminators."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.conventions import to_signed
from unmask.networks.generator import Draft, Generator
from unmask.networks.perceptual import Discriminator, VggFeatures
from unmask.training.data.batch_augment import BatchRng
from unmask.training.data.faces import load_faces
from unmask.training.data.holed_faces import HoledFaces, augment_faces
from unmask.training.losses.functional import adversarial, mean_within, root_mean_square, ssim, windows
from unmask.training.task import Batch, Task

DRAFT_SIGMAS = (0.25, 2.5)


def examples(data: Mapping[str, Any], size: int, **shares: float) -> tuple[HoledFaces, HoledFaces]:
    training, validation = load_faces(size=size, **data)
    return HoledFaces(training, size, **shares), HoledFaces(validation, size)


class Inpainting(Task):
    """Losses on features see a window at full size. Unless `one_view`, only their first two stages do, for detail,
    and the rest see the lower face at half size.
    """

    LOWER_FACE = (0.34375, 0.96875, 0.1875, 0.8125)  # top, bottom, left, right, as shares of the frame

    def __init__(
        self,
        model: Generator,
        weights: Mapping[str, float],
        features: VggFeatures | None = None,
        window: float = 0.3125,
        discriminator_width: int = 96,
        hole_discriminator_from: float = 0,
        one_view: bool = False,
        refine_every: int = 1,
        draft_share: float = 0,
        variety: float = 0,
    ) -> None:
        """Without `features`, only the coarse stage is trained.

        `window` is a share of the frame's side, and `hole_discriminator_from` is a share of the schedule.
        All examples train the coarse stage, and one in `refine_every` the whole generator.
        `draft_share` of them come with a noisy view of the truth. `variety` is how far faces are bent and relit.
        """
        super().__init__()
        self.model, self.weights, self.features, self.window = model, dict(weights), features, window
        self.hole_discriminator_from, self.refine_every = hole_discriminator_from, refine_every
        self.one_view, self.draft_share, self.variety = one_view, draft_share, variety
        self.whole_stage, self.hole_stage = (3, 2) if one_view else (2, 1)
        if features is None:
            model.refining.requires_grad_(False)
        else:
            self.whole = Discriminator(features.widths[self.whole_stage], discriminator_width, halvings=1)
            self.hole = Discriminator(features.widths[self.hole_stage], discriminator_width * 2 // 3, halvings=0)

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        return augment_faces(batch, rng, self.variety) | self.drafts(rng)

    def drafts(self, rng: BatchRng) -> Batch:
        least, most = DRAFT_SIGMAS
        sigma, side = least * (most / least) ** rng.uniform(), self.model.size // 2
        noise = sigma.view(-1, 1, 1, 1) * rng.normal(side, side, 3)
        return {"draft_noise": noise, "sigma": sigma.where(rng.uniform() < self.draft_share, torch.inf)}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        truth, every = to_signed(batch["pixels"]), self.refine_every
        # Even an absent draft goes through its layer, since DDP refuses parameters that get no gradient.
        small_truth = F.avg_pool2d(truth, 2)
        draft = Draft(small_truth + batch["draft_noise"].permute(0, 3, 1, 2), batch["sigma"])
        small, result = self.model(truth, batch["hole"].float(), self.features is not None, draft, every)
        error, loss_mask = small - small_truth, F.max_pool2d(batch["loss_mask"].float(), 2)
        terms = {"coarse_l1": mean_within(error.abs(), loss_mask).mean()}
        if "coarse_l2" in self.weights:
            terms["coarse_l2"] = root_mean_square(error, loss_mask)
        truth, batch = truth[::every], {name: value[::every] if value.ndim else value for name, value in batch.items()}
        terms |= self.fill_terms(truth, torch.where(batch["loss_mask"], result, truth), batch)
        return {name: term * self.weights.get(name, 1) for name, term in terms.items()}

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        truth, hole, loss_mask = to_signed(batch["pixels"]), batch["hole"].float(), batch["loss_mask"].float()
        result = torch.where(batch["loss_mask"], model(truth, hole, refine=self.features is not None)[1], truth)
        psnr = 10 * torch.log10(4 / mean_within((result - truth) ** 2, loss_mask).clamp(min=1e-6))
        scores = {"hole_psnr": psnr.mean(), "error": mean_within((result - truth).abs(), loss_mask).mean()}
        if self.features is not None:
            face, filled_face = (self._main_view(x, batch) for x in (truth, result))
            scores["perceptual"] = self.features.compare(face, filled_face, len(self.features.widths))[0]
            scores["error"] = scores["error"] + scores["perceptual"]
        return scores, torch.cat([truth * (1 - hole), result, truth], 3)

    def fill_terms(self, truth: Tensor, result: Tensor, batch: Batch) -> dict[str, Tensor]:
        """The unweighted losses on the result at full size."""
        if self.features is None:
            return {}
        window, filled_window = (windows(x, batch["focus"], self.window) for x in (truth, result))
        terms = {"l1": mean_within((result - truth).abs(), batch["loss_mask"].float()).mean()}
        terms["l2"] = root_mean_square(result - truth, batch["loss_mask"].float())
        terms["ssim"] = 1 - ssim(window, filled_window)
        face, filled_face = (self._main_view(x, batch) for x in (truth, result))
        terms["perceptual"], real, fake = self.features.compare(face, filled_face, len(self.features.widths))
        losses = adversarial(self.whole, real[self.whole_stage], fake[self.whole_stage])
        terms["adversarial_whole"], terms["discriminator_whole"] = losses
        if not self.one_view:
            terms["perceptual_detail"], real, fake = self.features.compare(window, filled_window, stages=2)
        joined = batch["progress"] >= self.hole_discriminator_from
        losses = adversarial(self.hole, real[self.hole_stage], fake[self.hole_stage])
        terms["adversarial_hole"], terms["discriminator_hole"] = (loss * joined for loss in losses)
        return terms

    def _main_view(self, images: Tensor, batch: Batch) -> Tensor:
        if self.one_view:
            return windows(images, batch["focus"], self.window)
        top, bottom, left, right = (round(share * images.shape[-1]) for share in self.LOWER_FACE)
        return F.avg_pool2d(images[..., top:bottom, left:right], 2)
