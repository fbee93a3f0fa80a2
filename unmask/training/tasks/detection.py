"""Training the detector: cells near a face's centre propose it, and score themselves by how well they do."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.utils import draw_bounding_boxes

from unmask.conventions import BLANK, to_signed
from unmask.errors import UnmaskError
from unmask.faces.face import WORN_WRONGLY
from unmask.networks.detector import STRIDE, DetectorNetwork, decode
from unmask.training.data.batch_augment import BatchRng, relight
from unmask.training.data.batch_views import Views, soften
from unmask.training.data.faces import load_faces
from unmask.training.data.labelled_scenes import backgrounds, labelled_scenes, model_labelled, split_fold
from unmask.training.data.scene_sources import BOX, BOX_AND_POINTS, IGNORED, Photos, Portraits, Source, clutter
from unmask.training.data.scenes import LEAST_VISIBLE, MIRRORED_POINTS, NO_LABEL, Scenes
from unmask.training.task import Batch, Task, check_weights

TYPICAL_WEIGHT = 8  # of a scene's positive cells; a constant, so that a batch can be split
SOURCES = {"portraits", "scenes", "photos", "backgrounds", "clutter"}
SLACK = 0.06  # of a face's size: how far its points may lie from those of an upright face, where it has none


def examples(
    data: Mapping[str, Any], size: int, shares: Mapping[str, float], folds: int = 20, fold: int | None = 0
) -> tuple[Scenes, Scenes]:
    """`data.root` holds portraits; the other sources are optional, and so is it beside `scenes_root`.

    One `fold` of the scenes validates.
    """
    if unknown := shares.keys() - SOURCES:
        raise UnmaskError(f"examples.shares has no source {min(unknown)}; they are {', '.join(sorted(SOURCES))}")
    sources: dict[str, tuple[Source, Source]] = {}
    length, rare = 0, []
    if data["root"]:
        options = {key: data[key] for key in ("root", "validation_share", "landmarker", "cache_dir")}
        training, validation = load_faces(size=256, **options)
        sources["portraits"], length = (Portraits(training), Portraits(validation)), len(training)
    for name, (kept, unseen), zoom in (
        ("scenes", split_fold(labelled_scenes(data), folds, fold), (0.7, 2.0)),
        ("photos", split_fold(model_labelled(data), 20, 0), (0.25, 1.5)),
        ("backgrounds", split_fold(backgrounds(data), 20, 0), (0.3, 1.6)),
    ):
        if kept:
            sources[name], length = (Photos(kept, zoom), Photos(unseen, zoom)), length + len(kept)
            rare += [x for x in kept if shares[name] and any(y.face.label == WORN_WRONGLY for y in x[1])]
    if not set(sources) - {"backgrounds"}:
        raise UnmaskError("the detector needs data.root=, data.scenes_root= or both")
    heads = [sources[name][0] for name in ("portraits", "scenes") if name in sources and shares[name]]
    heads += [Photos(rare, (1, 1))] if rare else []
    sources["clutter"] = clutter, clutter
    probabilities = np.array([shares[name] for name in sources], float)
    first, second = (
        Scenes(part, (probabilities / probabilities.sum()).tolist(), size, length, pasted)
        for part, pasted in zip(zip(*sources.values(), strict=True), (heads, []), strict=True)
    )
    return first, second


def assign(cells: Tensor, boxes: Tensor, kinds: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For (C, 2) cells and (N, F) faces: each cell's face, its weight as a positive, and whether it counts at all."""
    centres, sides = (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]
    offsets = ((cells + 0.5) * STRIDE)[None, :, None] - centres[:, None]
    reach = (0.17 * sides).clamp(min=0.8 * STRIDE)[:, None]
    distance = (offsets / reach).square().sum(-1).masked_fill(kinds[:, None] < BOX, torch.inf)
    nearest, owner = distance.min(2)
    positive = (nearest <= 1).float()
    crowd = torch.zeros_like(kinds, dtype=positive.dtype).scatter_add(1, owner, positive).gather(1, owner)
    doubtful = ((offsets.abs() < sides[:, None] / 2 + STRIDE / 2).all(-1) & (kinds[:, None] == IGNORED)).any(2)
    # A large face has many cells; they must not drown the small faces.
    return owner, positive * crowd.clamp(min=1) ** -0.6, (positive > 0) | ~doubtful


def giou_loss(first: Tensor, second: Tensor) -> Tensor:
    """Generalised IoU (Rezatofighi et al. 2019) of (..., 4) boxes. torchvision's waits for the device."""

    def area(corner: Tensor, opposite: Tensor) -> Tensor:
        return torch.mul(*(opposite - corner).clamp(min=0).unbind(-1))

    (a_min, a_max), (b_min, b_max) = first.float().chunk(2, -1), second.float().chunk(2, -1)
    overlap, hull = area(a_min.maximum(b_min), a_max.minimum(b_max)), area(a_min.minimum(b_min), a_max.maximum(b_max))
    union = area(a_min, a_max) + area(b_min, b_max) - overlap
    return 1 - overlap / (union + 1e-7) + (hull - union) / (hull + 1e-7)


def augment_scenes(batch: Batch, rng: BatchRng, turned: float) -> Batch:
    """Another view of each scene, under other light; the fraction `turned` get quarter turns."""
    size = batch["pixels"].shape[1]
    views = Views.draw(size, rng, turned, 0.15, 0.02)
    pixels = views.pictures(batch["pixels"].permute(0, 3, 1, 2).float() - BLANK).permute(0, 2, 3, 1) + BLANK
    corners = views.points(batch["boxes"].unflatten(2, (2, 2)))
    low, high = corners.amin(2), corners.amax(2)
    visible = (high.clamp(0, size) - low.clamp(0, size)).prod(2) / (high - low).prod(2)
    is_seen, boxes = visible > LEAST_VISIBLE, torch.cat([low, high], 2)
    points = views.points(batch["points"])
    swapped = torch.stack([points[:, :, index] for index in MIRRORED_POINTS], 2)
    return batch | {
        "pixels": soften(relight(pixels, rng, 0.7), rng, 1),
        "boxes": torch.where(is_seen[..., None], boxes.clamp(0, size), boxes),
        "points": torch.where(views.mirrored[:, None, None, None], swapped, points),
        "kinds": torch.where(is_seen, batch["kinds"], batch["kinds"].clamp(max=IGNORED)),
    }


class Detection(Task):
    def __init__(self, model: DetectorNetwork, weights: Mapping[str, float], turned: float = 0) -> None:
        """The fraction `turned` of the examples lie on their side or upside down."""
        super().__init__()
        check_weights(weights, ["score", "box", "landmarks", "wear"])
        self.model, self.weights, self.turned = model, dict(weights), turned

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        return augment_scenes(batch, rng, self.turned)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self._losses(self.model(to_signed(batch["pixels"])), batch)

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        raw = model(to_signed(batch["pixels"]))
        terms, proposals = self._losses(raw, batch), decode(raw.flatten(1, 2), _cells(raw))
        pictures = []
        for pixels, logit, classes, boxes, _ in zip(batch["pixels"].cpu(), *proposals, strict=True):
            colours = [("lime", "red", "yellow")[index] for index in classes[logit > 0].argmax(1).tolist()]
            picture = pixels.permute(2, 0, 1)
            pictures.append(draw_bounding_boxes(picture, boxes[logit > 0], colors=colours) if colours else picture)
        return {**terms, "error": torch.stack(list(terms.values())).sum()}, torch.stack(pictures) / 127.5 - 1

    def _losses(self, raw: Tensor, batch: Batch) -> dict[str, Tensor]:
        cells = _cells(raw)
        proposals = decode(raw.flatten(1, 2), cells)
        owner, weight, counted = assign(cells, batch["boxes"], batch["kinds"])
        each = torch.arange(len(raw), device=raw.device)[:, None]
        boxes, points, labels, kinds = (batch[key][each, owner] for key in ("boxes", "points", "labels", "kinds"))
        box_loss = giou_loss(proposals.boxes, boxes)
        # Quality focal loss (Li 2020): the score aims at the box's overlap, so good boxes rank first.
        quality = (0.3 + 0.7 * (1 - box_loss.detach()).clamp(min=0)) * (weight > 0)
        focal = F.binary_cross_entropy_with_logits(proposals.logit, quality, reduction="none")
        focal = focal * (proposals.logit.sigmoid() - quality).square()
        size = (boxes[..., 2:] - boxes[..., :2]).amax(-1)
        misses = (proposals.points - points) / size[..., None, None]
        # A turn of the head moves all five sideways, so a face without points teaches only the way from eyes to mouth.
        tilt = ((misses[..., 3:, :].mean(-2) - misses[..., :2, :].mean(-2)).abs() - SLACK).clamp(min=0).mean(-1)
        point_loss = torch.where(kinds == BOX_AND_POINTS, misses.abs().mean((-1, -2)), 0.5 * tilt)
        wrong_class = F.cross_entropy(
            proposals.classes.mT, labels, ignore_index=NO_LABEL, reduction="none", label_smoothing=0.01
        )
        terms = {
            "score": focal * torch.where(weight > 0, 1.5 * weight, counted.float()),
            "box": box_loss * weight,
            "landmarks": point_loss * weight,
            "wear": wrong_class * weight,
        }
        return {name: self.weights.get(name, 1) * term.sum(1).mean() / TYPICAL_WEIGHT for name, term in terms.items()}


def _cells(raw: Tensor) -> Tensor:
    """Column and row of each cell, row by row."""
    rows, columns = (torch.arange(count, device=raw.device) for count in raw.shape[1:3])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).flatten(0, 1)
