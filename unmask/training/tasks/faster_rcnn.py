"""Training Faster R-CNN with torchvision's own losses, on the scenes that our detector sees."""

import torch
from torch import Tensor, nn
from torchvision.ops import box_iou, nms
from torchvision.utils import draw_bounding_boxes

from unmask.conventions import to_signed
from unmask.networks.faster_rcnn import FasterRcnnNetwork
from unmask.training.data.batch_augment import BatchRng
from unmask.training.data.scene_sources import BOX
from unmask.training.data.scenes import NO_LABEL
from unmask.training.task import Batch, Task
from unmask.training.tasks.detection import augment_scenes


class TwoStageDetection(Task):
    def __init__(self, model: FasterRcnnNetwork) -> None:
        super().__init__()
        self.model = model

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        return augment_scenes(batch, rng, turned=0)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        losses = self.model.losses(to_signed(batch["pixels"]), _targets(batch))
        return {name.removeprefix("loss_"): loss for name, loss in losses.items()}

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """The error is 1 less the F1 of faces found with the right class."""
        right, total, pictures = 0, 0, []
        found = model(to_signed(batch["pixels"]))
        for pixels, target, (boxes, probabilities) in zip(batch["pixels"].cpu(), _targets(batch), found, strict=True):
            scores = 1 - probabilities[:, 0]
            kept = nms(boxes, scores, 0.35)
            kept = kept[scores[kept] > 0.5]
            same_class = target["labels"][:, None] == 1 + probabilities[kept, 1:].argmax(1)
            right += int(((box_iou(target["boxes"], boxes[kept]) > 0.5) & same_class).any(1).sum())
            total += len(kept) + len(target["labels"])
            picture = pixels.permute(2, 0, 1)
            pictures.append(draw_bounding_boxes(picture, boxes[kept].cpu(), colors="lime") if len(kept) else picture)
        return {"error": torch.tensor(1 - 2 * right / max(total, 1))}, torch.stack(pictures) / 127.5 - 1


def _targets(batch: Batch) -> list[dict[str, Tensor]]:
    """torchvision has no faces to ignore, so those without a sure box and class count as background."""
    taught = (batch["kinds"] >= BOX) & (batch["labels"] != NO_LABEL)
    counts = taught.sum(1).tolist()
    boxes, labels = (batch[key][taught].split(counts) for key in ("boxes", "labels"))
    return [{"boxes": x, "labels": y + 1} for x, y in zip(boxes, labels, strict=True)]
