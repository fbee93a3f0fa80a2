"""Training the segmenter on drawn masks, whose labels are exact, and on real ones outlined by a teacher."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from data_synth.landmarks import MIRRORED
from unmask.conventions import to_signed
from unmask.errors import UnmaskError
from unmask.networks.segmenter import NO_FACE, Segmenter
from unmask.training.data.batch_augment import BatchRng, relight
from unmask.training.data.batch_views import Views, soften
from unmask.training.data.crop_examples import NO_LABEL
from unmask.training.data.drawn_masks import DrawnMasks
from unmask.training.data.faces import load_faces
from unmask.training.data.labelled_scenes import backgrounds, labelled_scenes, model_labelled, split_fold
from unmask.training.data.real_crops import BoxedFaces, NonFaces, RealMasks
from unmask.training.losses.functional import mean_within
from unmask.training.task import Batch, Examples, Mixture, Task, check_weights

MAPS = ("mask", "front", "loss_mask", "front_loss_mask")


def examples(
    data: Mapping[str, Any],
    size: int,
    real_share: float,
    scene_share: float = 0,
    non_face_share: float = 0,
    parser: str | None = None,
    folds: int = 5,
    fold: int | None = 0,
) -> tuple[Examples, Examples]:
    """Drawn masks take the shares that are left, and those of sources that are not given."""
    shares = (real_share, scene_share, non_face_share)
    if min(shares) < 0 or sum(shares) > 1:
        raise UnmaskError(
            "examples.real_share, scene_share and non_face_share must be 0 or more, and add up to at most 1"
        )
    options = {key: data[key] for key in ("root", "validation_share", "landmarker", "cache_dir")}
    faces = load_faces(size=2 * size, parser=parser, **options)
    files = split_fold(RealMasks.read(Path(data["real_root"]), size).files if data["real_root"] else [], 25, 0)
    scenes, empty = split_fold(labelled_scenes(data), folds, fold), split_fold(backgrounds(data), 20, 0)
    photos = split_fold(model_labelled(data), 20, 0)

    def mixture(part: int) -> Examples:
        drawn, real = DrawnMasks(faces[part], size), RealMasks(files[part], size)
        boxed = BoxedFaces(scenes[part] + photos[part], size)
        others: list[Examples] = [real, boxed, NonFaces(scenes[part] + empty[part], size)]
        used = [(x, share) for x, share in zip(others, shares, strict=True) if len(x) and (share or x is real)]
        sources = [replace(drawn, fabric=real.fabric) if len(real) else drawn, *(source for source, _ in used)]
        probabilities = [share for _, share in used]
        return Mixture(sources, [1 - sum(probabilities), *probabilities]) if used else drawn

    return mixture(0), mixture(1)


class Segmentation(Task):
    mirrored: Tensor

    def __init__(self, model: Segmenter, weights: Mapping[str, float], turned: float = 0) -> None:
        """The fraction `turned` of the examples lie on their side or upside down, and teach only that and the class."""
        super().__init__()
        optional = {"sticker": model.sticker, "roll": model.roll, "front": model.front}
        check_weights(weights, ["mask", "landmarks", "wear", *(name for name, head in optional.items() if head)])
        self.model, self.weights, self.turned = model, dict(weights), turned if model.roll else 0
        self.register_buffer("mirrored", torch.from_numpy(MIRRORED), persistent=False)

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        worn = (~batch["sticker"]).float()  # a sticker's edge must stay sharp
        views = Views.draw(batch["pixels"].shape[1], rng, self.turned, 0.06 * worn, 0.012)
        pixels = views.pictures(batch["pixels"].permute(0, 3, 1, 2).float(), "border").permute(0, 2, 3, 1)
        maps = views.pictures(torch.cat([batch[name] for name in MAPS], 1).float()) > 0.5
        landmarks, upright = views.points(batch["landmarks"] + 0.5) - 0.5, views.quarters == 0
        maps[:, 2:] &= upright[:, None, None, None]
        return batch | {
            **dict(zip(MAPS, maps.split(1, 1), strict=True)),
            "pixels": soften(relight(pixels, rng, 0.7), rng, worn),
            "landmarks": torch.where(views.mirrored[:, None, None], landmarks[:, self.mirrored], landmarks),
            "has_landmarks": batch["has_landmarks"] & upright,
            "quarters": views.quarters,
        }

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        output = self.model(to_signed(batch["pixels"]))
        mask = batch["mask"].float()
        # Straps are a few pixels in a thousand, so thin parts, and edges with them, count for more.
        thin = mask * (1 - F.avg_pool2d(mask, 5, 1, 2))
        edge = (1 - mask) * F.avg_pool2d(mask, 5, 1, 2)
        entropy = F.binary_cross_entropy_with_logits(output.mask, mask, reduction="none") * (1 + 8 * thin + 4 * edge)
        wear = F.cross_entropy(
            output.wear, batch["label"], ignore_index=NO_LABEL, reduction="none", label_smoothing=0.02
        )
        terms = {
            "mask": mean_within(entropy, batch["loss_mask"].float()).mean(),
            "landmarks": _landmark_error(output.landmarks, batch).mean(),
            "wear": wear.mean(),
        }
        if self.model.sticker:
            terms["sticker"] = F.binary_cross_entropy_with_logits(output.sticker, batch["sticker"].float())
        if self.model.roll:
            terms["roll"] = F.cross_entropy(output.roll, _roll_class(batch), label_smoothing=0.01)
        if self.model.front:
            entropy = F.binary_cross_entropy_with_logits(output.front, batch["front"].float(), reduction="none")
            near_the_mask = F.max_pool2d(mask, 9, 1, 4)  # only there does it decide anything
            terms["front"] = (entropy * batch["front_loss_mask"] * (1 + 5 * near_the_mask)).mean()
        return {name: term * self.weights.get(name, 1) for name, term in terms.items()}

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        images = to_signed(batch["pixels"])
        output, is_face = model(images), batch["label"] != NO_LABEL
        found, mask = (output.mask > 0) & batch["loss_mask"], batch["mask"] & batch["loss_mask"]
        iou = (((found & mask).sum((1, 2, 3)) + 1) / ((found | mask).sum((1, 2, 3)) + 1)).mean()
        distance = _landmark_error(output.landmarks, batch).sum() / batch["has_landmarks"].sum().clamp(min=1)
        accuracy = (output.wear.argmax(1) == batch["label"]).sum() / is_face.sum().clamp(min=1)
        scores = {"iou": iou, "landmark_error": distance, "wear_accuracy": accuracy, "error": 1 - iou + distance}
        scores["sticker_accuracy"] = ((output.sticker > 0) == batch["sticker"]).float().mean()
        if self.model.roll:
            right = [
                model(images.rot90(-x, (2, 3))).roll.argmax(1) == torch.where(is_face, x, NO_FACE) for x in range(4)
            ]
            scores["roll_accuracy"] = torch.stack(right).float().mean()
        magenta, green = images.new_tensor([[1, -1, 1], [-1, 1, -1]])[..., None, None]
        shown = images.lerp(magenta, 0.6 * output.mask.sigmoid()).lerp(green, 0.6 * output.front.sigmoid())
        return scores, torch.cat([images, shown], 3)


def _roll_class(batch: Batch) -> Tensor:
    return torch.where(batch["label"] == NO_LABEL, NO_FACE, batch["quarters"])


def _landmark_error(landmarks: Tensor, batch: Batch) -> Tensor:
    """Each example's mean distance as a fraction of the crop's side; 0 where the truth is unknown."""
    distance = (landmarks - batch["landmarks"]).norm(dim=2).mean(1) / batch["pixels"].shape[1]
    return distance * batch["has_landmarks"]
