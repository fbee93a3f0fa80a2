"""Training the detector: cells near a face's centre propose it, and score themselves by how well they do."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.utils import draw_bounding_boxes

from unmask.annotations import held_out, read_labels
from unmask.conventions import to_signed
from unmask.errors import UnmaskError
from unmask.faces.face import Face
from unmask.io.files import find_images
from unmask.io.results import read_records
from unmask.networks.detector import STRIDE, DetectorNetwork, decode
from unmask.training.data.batch_augment import BatchRng, relight
from unmask.training.data.faces import load_faces
from unmask.training.data.scenes import (
    BOX,
    BOX_AND_POINTS,
    IGNORED,
    NO_LABEL,
    SURE,
    Photos,
    Portraits,
    Scenes,
    Source,
    Target,
    clutter,
)
from unmask.training.task import Batch, Task, check_weights

TYPICAL_WEIGHT = 8  # of a scene's positive cells; a constant, so that a batch can be split
SOURCES = {"portraits", "scenes", "photos", "backgrounds", "clutter"}
Labelled = list[tuple[Path, list[Target]]]


def examples(data: Mapping[str, Any], size: int, shares: Mapping[str, float]) -> tuple[Scenes, Scenes]:
    """`data.root` holds portraits; the other sources are optional, and so is it beside `scenes_root`."""
    if unknown := shares.keys() - SOURCES:
        raise UnmaskError(f"examples.shares has no source {min(unknown)}; they are {', '.join(sorted(SOURCES))}")
    sources: dict[str, tuple[Source, Source]] = {}
    length = 0
    if data["root"]:
        options = {key: data[key] for key in ("root", "validation_share", "landmarker", "cache_dir")}
        training, validation = load_faces(size=256, **options)
        sources["portraits"], length = (Portraits(training), Portraits(validation)), len(training)
    backgrounds = find_images(Path(data["backgrounds_root"])).values() if data["backgrounds_root"] else []
    for name, photos, zoom in (
        ("scenes", _labelled(data), (0.75, 2.0)),
        ("photos", _model_labelled(data), (0.25, 1.5)),
        ("backgrounds", [(path, list[Target]()) for path in backgrounds], (0.3, 1.6)),
    ):
        if photos:
            kept = [photo for index, photo in enumerate(photos) if index % 20] or photos
            sources[name], length = (Photos(kept, zoom), Photos(photos[::20], zoom)), length + len(kept)
    if not set(sources) - {"backgrounds"}:
        raise UnmaskError("the detector needs data.root=, data.scenes_root= or both")
    sources["clutter"] = clutter, clutter
    probabilities = np.array([shares[name] for name in sources], float)
    first, second = (
        Scenes(part, (probabilities / probabilities.sum()).tolist(), size, length)
        for part in zip(*sources.values(), strict=True)
    )
    return first, second


def _labelled(data: Mapping[str, Any]) -> Labelled:
    if not data["scenes_root"]:
        return []
    photos = read_labels(
        Path(data["scenes_root"]), data["labels"] and Path(data["labels"]), data["classes"], skip_unreadable=True
    )
    found = []
    for photo in held_out(photos, data["held_out"])[0]:
        faces = (Face(box, np.zeros((5, 2)), 1, label) for box, label in zip(photo.boxes, photo.labels, strict=True))
        found.append((photo.path, [Target(face, BOX) for face in faces]))
    return found


def _model_labelled(data: Mapping[str, Any]) -> Labelled:
    """Photos with the results.jsonl that `unmask detect` wrote for them at a low threshold."""
    if not data["photos_root"]:
        return []
    if not data["detections_path"]:
        raise UnmaskError("data.photos_root= needs data.detections_path=, the results.jsonl of `unmask detect`")
    found = []
    for record in read_records(Path(data["detections_path"])):
        faces = [Face(np.array(x["box"]), np.array(x["landmarks"]), x["score"], x["label"]) for x in record["faces"]]
        sure = sum(face.score >= SURE for face in faces)
        if sure and len(faces) <= 2 * sure + 1:  # many doubts mean a crowd, with faces missed outright
            targets = [Target(face, BOX_AND_POINTS if face.score >= SURE else IGNORED) for face in faces]
            found.append((Path(data["photos_root"], record["input"]), targets))
    if missing := [path for path, _ in found if not path.is_file()]:
        raise UnmaskError(
            f"{data['detections_path']} names {len(missing):,} photos that are missing, such as {missing[0]}"
        )
    return found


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


class Detection(Task):
    def __init__(self, model: DetectorNetwork, weights: Mapping[str, float]) -> None:
        super().__init__()
        check_weights(weights, ["score", "box", "landmarks", "wear"])
        self.model, self.weights = model, dict(weights)

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        return batch | {"pixels": relight(batch["pixels"], rng, 0.7)}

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
        point_loss = (proposals.points - points).abs().mean((-1, -2)) / size
        wrong_class = F.cross_entropy(proposals.classes.mT, labels, ignore_index=NO_LABEL, reduction="none")
        terms = {
            "score": focal * torch.where(weight > 0, 1.5 * weight, counted.float()),
            "box": box_loss * weight,
            "landmarks": point_loss * weight * (kinds == BOX_AND_POINTS),
            "wear": wrong_class * weight,
        }
        return {name: self.weights.get(name, 1) * term.sum(1).mean() / TYPICAL_WEIGHT for name, term in terms.items()}


def _cells(raw: Tensor) -> Tensor:
    """Column and row of each cell, row by row."""
    rows, columns = (torch.arange(count, device=raw.device) for count in raw.shape[1:3])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).flatten(0, 1)
