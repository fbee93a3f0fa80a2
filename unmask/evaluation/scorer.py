"""Load the metrics that can be had, and apply them to one picture in all its versions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from unmask.conventions import Mask, Pixels
from unmask.devices import full_float32, pick_device
from unmask.evaluation import pixelwise
from unmask.evaluation.catalog import HOLE, METRICS, TRUTH, Kind, Score
from unmask.evaluation.embeddings import Dinov2Features, InceptionFeatures
from unmask.evaluation.niqe import Niqe
from unmask.evaluation.niqe_face import SHIPPED_MODEL, FaceNiqe
from unmask.evaluation.pairing import Case
from unmask.evaluation.realism import CROP_SIZE, LPIPS_CROP_SIZE, edge_ratio, square
from unmask.io import registry

FullReference = Callable[[Sequence[Pixels], Pixels, np.ndarray | None], list[tuple[Score, Score]]]


class Identity(Protocol):
    name: str  # the recogniser's

    def __call__(self, results: Sequence[Pixels], truth: Pixels, hole: Mask | None) -> list[Score]: ...


@dataclass(frozen=True)
class Scored:
    """All that is kept of one picture: `scores[row][key]` and `features[network][row]`."""

    name: str
    scores: dict[str, dict[str, Score]]
    features: dict[str, dict[str, np.ndarray]]
    hole_fraction: float | None


class Scorer:
    """`missing` says why a metric asked for is not in `metrics`; `weights` says where each one's weights are from."""

    def __init__(
        self,
        metrics: Sequence[str],
        weights_dir: Path | None = None,
        niqe_face_path: Path | None = None,
        device: str = "auto",
        crop: bool = False,
        identity: Identity | None = None,
    ) -> None:
        self.device, self.crop = str(pick_device(device)), crop
        self.identity = identity if "identity" in metrics else None
        self.missing: dict[str, str] = {}
        self.weights = {"identity": self.identity.name} if self.identity else {}
        files: dict[str, Path] = {}
        for entry in dict.fromkeys(filter(None, (METRICS[name].weights for name in metrics))):
            users = [name for name in metrics if METRICS[name].weights == entry]
            try:
                files[entry] = registry.fetch(entry, weights_dir)
                self.weights |= dict.fromkeys(users, registry.describe(entry))
            except registry.MissingWeightsError as error:
                self.missing |= dict.fromkeys(users, str(error))
        self.metrics = [name for name in metrics if name not in self.missing]
        self._load(files, niqe_face_path or SHIPPED_MODEL)

    def __call__(self, case: Case) -> Scored:
        scores = {row: dict[str, Score]() for row in case.rows}
        for name in self._full_reference:
            for row, values in zip(case.rows, self._compare(name, case), strict=True):
                scores[row] |= values
        if "edges" in self.metrics and case.truth is not None and case.hole is not None:
            for row, pixels in case.rows.items():
                scores[row]["edges"] = edge_ratio(pixels, case.truth, case.hole)
        if self.identity and case.truth is not None:
            for row, cosine in zip(case.rows, self.identity([*case.rows.values()], case.truth, case.hole), strict=True):
                scores[row]["identity"] = cosine
        rows = case.rows | ({} if case.truth is None else {TRUTH: case.truth})
        if self.crop and case.hole is not None:
            rows = {row: square(pixels, case.hole, CROP_SIZE) for row, pixels in rows.items()}
        for name, blind_metric in self._no_reference.items():
            for row, pixels in rows.items():
                scores.setdefault(row, {})[name] = blind_metric(pixels)
        for name, overlap in (("iou", pixelwise.iou), ("dice", pixelwise.dice)):
            if name in self.metrics and case.hole is not None:
                for row, predicted in case.predicted_holes.items():
                    scores[row][name] = predicted if isinstance(predicted, str) else overlap(predicted, case.hole)
        return Scored(case.name, scores, self.embed(rows), None if case.hole is None else float(case.hole.mean()))

    @full_float32()
    def _compare(self, name: str, case: Case) -> list[dict[str, Score]]:
        """Each row against the truth. A crop leaves the hole's own values as they are, but LPIPS has none there."""
        metric, results, truth, hole = self._full_reference[name], list(case.rows.values()), case.truth, case.hole
        assert truth is not None
        if hole is None:
            return [{name: whole} for whole, _ in metric(results, truth, None)]
        if not self.crop:
            return [{name: whole, HOLE + name: inside} for whole, inside in metric(results, truth, hole)]
        *crops, true_crop = (square(x, hole, LPIPS_CROP_SIZE if name == "lpips" else None) for x in (*results, truth))
        scores = [{name: whole} for whole, _ in metric(crops, true_crop, None)]
        if name == "lpips":
            return scores
        return [x | {HOLE + name: inside} for x, (_, inside) in zip(scores, metric(results, truth, hole), strict=True)]

    def embed(self, rows: dict[str, Pixels]) -> dict[str, dict[str, np.ndarray]]:
        """A batch is one picture's versions, so that values do not depend on how pictures are shared out."""
        with full_float32():
            return {
                name: dict(zip(rows, network(list(rows.values())), strict=True))
                for name, network in self._networks.items()
            }

    def _load(self, files: dict[str, Path], face_model: Path) -> None:
        """lpips and piq are imported only when used: each takes seconds."""
        pixel_metrics: dict[str, FullReference] = {
            "psnr": _whole_and_hole(pixelwise.psnr),
            "ssim": lambda results, truth, hole: [pixelwise.ssim(result, truth, hole) for result in results],
            "mae": _whole_and_hole(pixelwise.mae),
        }
        self._full_reference = {name: metric for name, metric in pixel_metrics.items() if name in self.metrics}
        self._no_reference: dict[str, Callable[[Pixels], Score]] = {}
        self._networks: dict[str, Callable[[Sequence[Pixels]], np.ndarray]] = {}
        if "vgg16" in files:
            from unmask.evaluation.perceptual import Lpips

            self._full_reference["lpips"] = Lpips(files["vgg16"], self.device)
        if "niqe" in files:
            self._no_reference["niqe"] = Niqe(files["niqe"])
        if "niqe_face" in self.metrics:
            self._no_reference["niqe_face"] = FaceNiqe.load(face_model)
            origin = "the shipped model" if face_model == SHIPPED_MODEL else f"your own {face_model.name}"
            self.weights["niqe_face"] = f"{origin}, SHA-256 {registry.sha256(face_model)[:12]}"
        if "brisque" in files:
            from unmask.evaluation.brisque import Brisque

            self._no_reference["brisque"] = Brisque(files["brisque"])
        for entry, network in (("inception", InceptionFeatures), ("dinov2", Dinov2Features)):
            if entry in files:
                self._networks[entry] = network(files[entry], self.device)

    def of_kind(self, kind: Kind) -> list[str]:
        return [name for name in self.metrics if METRICS[name].kind is kind]


def _whole_and_hole(metric: Callable[[Pixels, Pixels, np.ndarray | None], Score]) -> FullReference:
    return lambda results, truth, hole: [
        (metric(result, truth, None), pixelwise.EMPTY_HOLE if hole is None else metric(result, truth, hole))
        for result in results
    ]
