"""Outlines of real masks, from a linear head on frozen DINOv2 features that has seen only drawn ones."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from unmask.conventions import Mask, Pixels
from unmask.devices import Runtime
from unmask.io.registry import fetch
from unmask.networks.dinov2 import load_dinov2
from unmask.networks.segmenter import Segmenter
from unmask.networks.trunk import GAIN, OFFSET
from unmask.parallel import prefetch_map
from unmask.training.task import Examples, Stream

CELLS = 2  # outputs along each side of a 14 px patch
BATCH = 8

Outliner = Callable[[list[Pixels]], np.ndarray]


class Teacher:
    def __init__(self, size: int, runtime: Runtime) -> None:
        self.size, self.runtime = size, runtime
        backbone = load_dinov2(fetch("dinov2"), size)
        for block in backbone.blocks:
            block.attn.fused_attn = runtime.device.type != "cpu"  # the fused kernel is the slower one on CPUs
        self.backbone = runtime.prepare(backbone)
        self.head = nn.Sequential(nn.Conv2d(2 * 384, CELLS**2, 1), nn.PixelShuffle(CELLS)).to(runtime.device)

    def fit(self, drawn: Examples, count: int, seed: int) -> None:
        """Logistic regression from patch features to the masks of `count` drawn examples."""
        stream, features, targets = Stream(drawn, seed), [], []
        batches = prefetch_map(lambda at: [stream[at + i] for i in range(BATCH)], range(0, count, BATCH), 0)
        for examples in tqdm(batches, "fitting the teacher", -(-count // BATCH), disable=None):
            features.append(self._features([example["pixels"] for example in examples]))
            masks = torch.from_numpy(np.stack([example["mask"] for example in examples])).float()
            targets.append(F.adaptive_avg_pool2d(masks, CELLS * self.size // 14).to(self.runtime.device))
        optimizer = torch.optim.AdamW(self.head.parameters(), 3e-3, weight_decay=0.3)
        for _ in range(12):
            for batch, target in zip(features, targets, strict=True):
                optimizer.zero_grad()
                F.binary_cross_entropy_with_logits(self.head(batch.float()), target).backward()
                optimizer.step()

    @torch.no_grad()
    def __call__(self, crops: list[Pixels]) -> np.ndarray:
        """Each pixel's probability of being mask, (N, H, W)."""
        logits = self.head(self._features(crops).float())
        return F.interpolate(logits, crops[0].shape[:2], mode="bilinear").sigmoid()[:, 0].cpu().numpy()

    def _features(self, crops: list[Pixels]) -> Tensor:
        images = self.runtime.images([cv2.resize(crop, (self.size, self.size)) for crop in crops])
        with self.runtime.inference():
            layers = self.backbone.forward_intermediates(
                GAIN * images + OFFSET, [7, 11], norm=True, intermediates_only=True
            )
        return torch.cat(layers, 1).to(self.runtime.dtype).contiguous(memory_format=torch.channels_last)


def with_segmenter(teacher: Outliner, segmenter: Segmenter, runtime: Runtime) -> Outliner:
    """The mean of two opinions, which err in different places."""
    segmenter, size = runtime.prepare(segmenter), segmenter.size + 16  # the crops have a margin

    def outline(crops: list[Pixels]) -> np.ndarray:
        with runtime.inference():
            logits = segmenter(runtime.images([cv2.resize(crop, (size, size)) for crop in crops])).mask
        # Straps are opened away, since `snap_to_edges` looks for one solid shape.
        body = F.max_pool2d(-F.max_pool2d(-logits, 5, 1, 2), 5, 1, 2)
        return (teacher(crops) + F.interpolate(body, len(crops[0]), mode="bilinear").sigmoid()[:, 0].cpu().numpy()) / 2

    return outline


def snap_to_edges(crop: Pixels, probability: np.ndarray) -> Mask | None:
    """GrabCut near the teacher's outline of the middle face's mask; None where the two disagree or it is unsure."""
    size = len(crop)
    _, parts = cv2.connectedComponents((probability > 0.5).view(np.uint8))
    votes = np.bincount(parts[size * 3 // 8 : size * 3 // 4, size // 3 : size * 2 // 3].ravel(), minlength=2)
    rough = (parts == votes[1:].argmax() + 1).view(np.uint8)
    if not 0.04 < rough.mean() < 0.6 or probability[rough > 0].mean() < 0.8:
        return None
    band = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size // 14 | 1,) * 2)
    state = np.where(cv2.dilate(rough, band), cv2.GC_PR_BGD, cv2.GC_BGD).astype(np.uint8)
    state[rough > 0], state[cv2.erode(rough, band) > 0] = cv2.GC_PR_FGD, cv2.GC_FGD
    cv2.setRNGSeed(0)
    cv2.grabCut(crop, state, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    outlines, _ = cv2.findContours(state & 1, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    snapped = cv2.drawContours(np.zeros_like(rough), [outline], 0, 1, cv2.FILLED)
    agreement = (snapped & rough).sum() / (snapped | rough).sum()
    solidity = cv2.contourArea(outline) / max(cv2.contourArea(cv2.convexHull(outline)), 1)
    return snapped > 0 if agreement > 0.8 and solidity > 0.85 else None
