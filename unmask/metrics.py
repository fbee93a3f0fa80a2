"""The report's metrics as functions, with the conventions of docs/evaluating.md.

Pictures are what an `Unmasker` takes or gives: paths, PIL images, arrays, results, lists of them, or NCHW tensors
(uint8, or float from 0 to 1). They are rounded to 8 bits and scored one by one, so nothing here is a training loss.
"""

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import batched, groupby
from pathlib import Path
from typing import Any

import numpy as np

from unmask.conventions import Mask, Pixels
from unmask.devices import full_float32, pick_device
from unmask.errors import UnmaskError, require_type
from unmask.evaluation import pixelwise
from unmask.evaluation.catalog import Score
from unmask.evaluation.distances import frechet_distance
from unmask.evaluation.embeddings import InceptionFeatures
from unmask.evaluation.niqe import Niqe
from unmask.io import registry
from unmask.io.images import read_mask, read_pixels
from unmask.io.images.batches import Batch
from unmask.pipeline import Result

__all__ = ["fid", "lpips", "niqe", "psnr", "ssim"]
type Scores = float | list[float]  # the mean; or with reduction="none", each picture's


def psnr(results: Any, truths: Any, mask: Any = None, *, reduction: str = "mean") -> Scores:
    """In dB, over the hole if `mask` is given. Infinite where a result equals its truth."""
    return _paired(pixelwise.psnr, results, truths, mask, reduction)


def ssim(results: Any, truths: Any, mask: Any = None, *, reduction: str = "mean") -> Scores:
    """With an 11 px Gaussian window; over the windows centred in the hole if `mask` is given."""
    return _paired(lambda x, y, hole: pixelwise.ssim(x, y, hole)[hole is not None], results, truths, mask, reduction)


def lpips(
    results: Any,
    truths: Any,
    mask: Any = None,
    *,
    reduction: str = "mean",
    device: str = "auto",
    weights_dir: str | Path | None = None,
) -> Scores:
    """LPIPS-VGG; the mean of its map over the hole if `mask` is given."""
    from unmask.evaluation.perceptual import Lpips  # its library takes seconds to import

    def distance(result: Pixels, truth: Pixels, hole: Mask | None) -> Score:
        network = _loaded(Lpips, "vgg16", weights_dir, str(pick_device(device)))
        return network([result], truth, hole)[0][hole is not None]

    return _paired(distance, results, truths, mask, reduction)


def niqe(images: Any, *, reduction: str = "mean", weights_dir: str | Path | None = None) -> Scores:
    """It needs no truth. It sees whole 96 px blocks from the top left, so never the chin at 256 px."""
    batch = _pictures(images, "images")
    pictures = batch.read(read_pixels)
    return _reduced(map(_loaded(Niqe, "niqe", weights_dir), pictures), batch, reduction)


def fid(results: Any, real: Any, *, device: str = "auto", weights_dir: str | Path | None = None) -> float:
    """Between two sets of pictures of any sizes. It is biased at small N, so compare it only at equal N."""
    sets = [_pictures(results, "results"), _pictures(real, "real")]
    if min(len(batch.items) for batch in sets) < 2:
        raise UnmaskError("FID needs at least 2 pictures on each side")
    readers = [batch.read(read_pixels) for batch in sets]
    network = _loaded(InceptionFeatures, "inception", weights_dir, str(pick_device(device)))

    def features(pictures: Iterable[Pixels]) -> np.ndarray:
        runs = (run for _, run in groupby(pictures, np.shape))
        return np.concatenate([network(chunk) for run in runs for chunk in batched(run, 8, strict=False)])

    with full_float32():
        return float(frechet_distance(*map(features, readers)))


def _pictures(value: Any, name: str) -> Batch:
    batch = Batch.of(value, name)
    if not batch.items:
        raise UnmaskError(f"{name} holds no pictures")
    return replace(batch, items=[x.photo.pixels if isinstance(x, Result) else x for x in batch.items])


def _paired(
    metric: Callable[[Pixels, Pixels, Mask | None], Score], results: Any, truths: Any, mask: Any, reduction: str
) -> Scores:
    def score(result: Pixels, truth: Pixels, hole: Mask | None) -> Score:
        sizes = [f"{x.shape[1]}x{x.shape[0]}" for x in (result, truth, hole) if x is not None]
        return metric(result, truth, hole) if len(set(sizes)) == 1 else f"the sizes differ: {', '.join(sizes)}"

    batch = _pictures(results, "results")
    real, holes = batch.matched(_pictures(truths, "truths")).read(read_pixels), batch.masks(mask).read_given(read_mask)
    with full_float32():
        return _reduced(map(score, batch.read(read_pixels), real, holes, strict=True), batch, reduction)


def _reduced(scores: Iterable[Score], batch: Batch, reduction: str) -> Scores:
    if reduction not in ("mean", "none"):
        raise UnmaskError(f'reduction must be "mean" or "none", not {reduction!r}')
    values = []
    for index, score in enumerate(scores):
        if isinstance(score, str):
            raise UnmaskError(f"{batch.place(index)} has no score: {score}")
        values.append(score)
    return values if reduction == "none" else float(np.mean(values))


def _loaded(kind: Any, entry: str, weights_dir: str | Path | None, *device: str) -> Any:
    """Kept from call to call, since a notebook's loop would spend its time checking and loading weights."""
    require_type("weights_dir", weights_dir, str | Path | None, "a folder")
    return _load(kind, entry, weights_dir, *device)


@functools.lru_cache(4)
def _load(kind: Any, entry: str, weights_dir: str | Path | None, *device: str) -> Any:
    return kind(registry.fetch(entry, weights_dir), *device)
