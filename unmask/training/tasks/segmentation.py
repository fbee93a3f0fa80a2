"""Training the segmenter on drawn masks, whose labels are exact, and on real ones outlined by the teacher."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from data_synth import draw_mask
from data_synth.landmarks import Points
from data_synth.stickers import paste_sticker
from unmask.conventions import BLANK, Mask, Pixels, to_signed
from unmask.errors import UnmaskError
from unmask.faces.face import LABELS, WITH_MASK, WITHOUT_MASK, WORN_WRONGLY, Face
from unmask.faces.frame import Frame
from unmask.io.files import find_images
from unmask.io.images import read_mask, read_pixels
from unmask.networks.segmenter import Segmenter
from unmask.training.data.augment import crop_face, degrade, draw_hole, recolour
from unmask.training.data.batch_augment import BatchRng, relight
from unmask.training.data.faces import FaceSet, TrainingFace, load_faces
from unmask.training.data.labelled_masks import MARGIN, UNFINISHED
from unmask.training.losses.functional import mean_within
from unmask.training.task import Batch, Example, Examples, Mixture, Task, check_weights


def _example(
    pixels: Pixels,
    mask: Mask,
    loss_mask: Mask,
    landmarks: Points | None,
    label: str,
    rng: np.random.Generator,
    sticker: bool = False,
) -> Example:
    return {
        # Blurred, a sticker's edge would need growing like a worn mask's.
        "pixels": degrade(pixels, rng, 0.3) if not sticker and rng.random() < 0.5 else pixels,
        "mask": mask[None],
        "loss_mask": loss_mask[None],
        "landmarks": np.zeros((68, 2), np.float32) if landmarks is None else landmarks.astype(np.float32),
        "has_landmarks": np.array(landmarks is not None),
        "label": np.array(LABELS.index(label)),
        "sticker": np.array(sticker),
    }


@dataclass(frozen=True)
class DrawnMasks:
    faces: FaceSet
    size: int
    bare: float = 0.25
    blanked: float = 0.22  # the pipeline blanks a user's own mask before it looks for landmarks
    stickers: float = 0.2
    real: RealMasks | None = None  # lends its fabrics to stickers, so that only their edges tell them from worn masks

    def __len__(self) -> int:
        return len(self.faces)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        face = self.faces[index]
        frame = Frame.of_detection(Face.around(face.landmarks)).jittered(rng, 0.055)
        if face.hole is None and rng.random() < self.stickers:
            return self._with_sticker(face, frame, rng)
        face, inside = crop_face(face, frame, self.size, mirror=rng.random() < 0.5)
        pixels, mask, label = face.pixels, np.zeros_like(inside), WITHOUT_MASK
        if rng.random() < self.blanked:
            # The outline may say nothing of the chin, and only the landmarks are asked for.
            stretched = face.landmarks + (face.landmarks - face.landmarks[27]) * (0, rng.normal(-0.04, 0.04))
            mask = draw_hole(inside.shape, stretched, rng)
            pixels = _smear_outside(np.where(mask[..., None], np.uint8(BLANK), recolour(pixels, rng, 1)), inside)
            return _example(pixels, mask, np.zeros_like(inside), face.landmarks, WITH_MASK, rng)
        if rng.random() > self.bare:
            if face.masked is not None and face.hole is not None:
                pixels, mask, label = face.masked, face.hole, WITH_MASK
            else:
                drawn = draw_mask(pixels, face.landmarks, rng)
                pixels, mask, label = drawn.pixels, drawn.solid, WITH_MASK if drawn.wear == "proper" else WORN_WRONGLY
                pixels = _smear_outside(pixels, inside)
        return _example(recolour(pixels, rng, 1), mask, inside, face.landmarks, label, rng)

    def _with_sticker(self, face: TrainingFace, frame: Frame, rng: np.random.Generator) -> Example:
        fabric = self.real.fabric(rng) if self.real and rng.random() < 0.7 else None
        pixels, mask = paste_sticker(recolour(face.pixels, rng, 0.5), face.landmarks, rng, fabric)
        face, inside = crop_face(TrainingFace(pixels, face.landmarks, hole=mask), frame, self.size, rng.random() < 0.5)
        assert face.hole is not None
        return _example(face.pixels, face.hole, inside, face.landmarks, WITH_MASK, rng, sticker=True)


def _smear_outside(pixels: Pixels, inside: Mask) -> Pixels:
    """Past a photo's edge a real mask is smeared like everything else, so a drawn one must be too."""
    if inside.all() or not inside.any():
        return pixels
    _, nearest = cv2.distanceTransformWithLabels(
        (~inside).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.take(pixels.reshape(-1, 3), np.flatnonzero(inside)[nearest - 1], axis=0)


@dataclass(frozen=True)
class RealMasks:
    """The output of `unmask label`."""

    files: list[tuple[Path, Path, str]]
    size: int

    def __len__(self) -> int:
        return len(self.files)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        picture, outline, label = self.files[index]
        pixels = read_pixels(picture)
        frame = Frame(np.full(2, (len(pixels) - 1) / 2), len(pixels) / MARGIN, 0).jittered(rng, 0.045)
        whole = TrainingFace(pixels, np.zeros((68, 2)), hole=read_mask(outline))
        face, loss_mask = crop_face(whole, frame, self.size, mirror=rng.random() < 0.5)
        assert face.hole is not None
        pixels, mask = face.pixels, face.hole
        if mask.any():
            loss_mask &= mask | ~_maybe_straps(pixels, mask)
            if rng.random() < 0.5:
                pixels, mask = _with_straps(pixels, mask, rng)
        return _example(recolour(pixels, rng, 1), mask, loss_mask | mask, None, label, rng)

    def fabric(self, rng: np.random.Generator) -> Pixels | None:
        """One mask alone, smeared out to fill its box; None if the face that was drawn is bare."""
        picture, outline, _ = self.files[rng.integers(len(self))]
        mask = cv2.erode(read_mask(outline).view(np.uint8), np.ones((5, 5), np.uint8))
        left, top, width, height = cv2.boundingRect(mask)
        box = np.s_[top : top + height, left : left + width]
        return _smear_outside(read_pixels(picture)[box], mask[box] > 0) if width else None


def _maybe_straps(pixels: Pixels, mask: Mask) -> Mask:
    """Thin lines beside the mask. The teacher misses straps, so there its word that they are no mask is not taken."""
    (rows, columns), size = np.nonzero(mask), len(mask)
    zone = np.zeros_like(mask)
    zone[max(rows.min() - size // 6, 0) : int(np.quantile(rows, 0.85))] = True
    zone[:, int(np.quantile(columns, 0.15)) : int(np.quantile(columns, 0.85))] = False
    wider_than_a_strap = np.ones((size // 24 | 1,) * 2, np.uint8)
    light, dark = (
        cv2.morphologyEx(pixels, x, wider_than_a_strap).max(2) for x in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
    )
    return zone & (np.maximum(light, dark) > 16)


def _with_straps(pixels: Pixels, mask: Mask, rng: np.random.Generator) -> tuple[Pixels, Mask]:
    """Straps drawn from a real mask's corners, so that real photos also teach that straps belong to it."""
    points, straps = np.argwhere(mask)[:, ::-1], np.zeros(mask.shape, np.uint8)
    width = 1 + int(rng.random() ** 2 * len(mask) / 50)
    for outward, down in itertools.product((-1, 1), (-0.7, 0.4)):
        if rng.random() < 0.6:
            start = points[(points @ (outward, down)).argmax()]
            end = start + len(mask) * np.array([outward * rng.uniform(0.04, 0.2), rng.uniform(-0.14, 0)])
            cv2.line(straps, start.tolist(), end.astype(int).tolist(), (255,), width, cv2.LINE_AA)
    colour = np.median(pixels[mask], 0) if rng.random() < 0.5 else np.full(3, rng.uniform(170, 245))
    opacity = (cv2.GaussianBlur(straps, (0, 0), 0.5) * ~mask)[..., None] * (rng.uniform(0.7, 1) / 255)
    return (pixels + opacity * (colour - pixels)).astype(np.uint8), mask | (straps > 80)


def examples(data: Mapping[str, Any], size: int, real_share: float) -> tuple[Examples, Examples]:
    options = dict(data)
    real_root = options.pop("real_root")
    training, validation = (DrawnMasks(part, size) for part in load_faces(size=2 * size, **options))
    if real_root is None:
        return training, validation
    files = [
        (path, Path(real_root, "masks", f"{name}.png"), name.partition("/")[0])
        for name, path in find_images(Path(real_root, "images")).items()
    ]
    is_cut = Path(real_root, UNFINISHED).exists() or len(files) < 2
    if is_cut or not all(mask.exists() and label in LABELS for _, mask, label in files):
        raise UnmaskError(f"data.real_root={real_root} is not a whole output of `unmask label`")
    real_validation = files[::25]
    del files[::25]
    real, unseen = RealMasks(files, size), RealMasks(real_validation, size)
    return (
        Mixture([replace(training, real=real), real], [1 - real_share, real_share]),
        Mixture([replace(validation, real=unseen), unseen], [0.5, 0.5]),
    )


class Segmentation(Task):
    def __init__(self, model: Segmenter, weights: Mapping[str, float]) -> None:
        super().__init__()
        check_weights(weights, ["mask", "landmarks", "wear", *["sticker"] * bool(model.sticker)])
        self.model, self.weights = model, dict(weights)

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        return batch | {"pixels": relight(batch["pixels"], rng, 0.7)}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits, landmarks, wear, sticker = self.model(to_signed(batch["pixels"]))
        mask, loss_mask = batch["mask"].float(), batch["loss_mask"].float()
        # Straps are a few pixels in a thousand, so thin parts, and edges with them, count for more.
        thin = mask * (1 - F.avg_pool2d(mask, 5, 1, 2))
        entropy = F.binary_cross_entropy_with_logits(logits, mask, reduction="none") * (1 + 8 * thin)
        terms = {
            "mask": mean_within(entropy, loss_mask).mean(),
            "landmarks": _landmark_error(landmarks, batch).mean(),
            "wear": F.cross_entropy(wear, batch["label"], label_smoothing=0.02),
        }
        if self.model.sticker:
            terms["sticker"] = F.binary_cross_entropy_with_logits(sticker, batch["sticker"].float())
        return {name: term * self.weights.get(name, 1) for name, term in terms.items()}

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        images = to_signed(batch["pixels"])
        logits, landmarks, wear, sticker = model(images)
        found, mask = (logits > 0) & batch["loss_mask"], batch["mask"] & batch["loss_mask"]
        iou = (((found & mask).sum((1, 2, 3)) + 1) / ((found | mask).sum((1, 2, 3)) + 1)).mean()
        distance = _landmark_error(landmarks, batch).sum() / batch["has_landmarks"].sum().clamp(min=1)
        accuracy = (wear.argmax(1) == batch["label"]).float().mean()
        scores = {"iou": iou, "landmark_error": distance, "wear_accuracy": accuracy, "error": 1 - iou + distance}
        scores["sticker_accuracy"] = ((sticker > 0) == batch["sticker"]).float().mean()
        magenta = images.new_tensor([1, -1, 1])[:, None, None]
        return scores, torch.cat([images, images.lerp(magenta, 0.6 * logits.sigmoid())], 3)


def _landmark_error(landmarks: Tensor, batch: Batch) -> Tensor:
    """Each example's mean distance as a fraction of the crop's side; 0 where the truth is unknown."""
    distance = (landmarks - batch["landmarks"]).norm(dim=2).mean(1) / batch["pixels"].shape[1]
    return distance * batch["has_landmarks"]
