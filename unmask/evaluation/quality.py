"""Score folders of results, a picture at a time, shared out between the launched processes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from unmask.errors import UnmaskError
from unmask.evaluation.catalog import METRICS, TRUTH, Kind, Score, metric_of, read_metric_names
from unmask.evaluation.distances import frechet_distance, kernel_distance
from unmask.evaluation.pairing import Case, Cases, Folders, Problem
from unmask.evaluation.scorer import Identity, Scored, Scorer
from unmask.evaluation.statistics import Estimate, estimate
from unmask.io.files import find_images
from unmask.io.images import read_pixels
from unmask.parallel import Shards, prefetch_map

_DISTANCES = {"fid": frechet_distance, "kid": kernel_distance, "fd_dinov2": frechet_distance}


@dataclass(frozen=True)
class Quality:
    """`scores[row][key]` has a score for each of `names`; `estimates[row][key]` has the set distances too."""

    cases: Cases
    names: list[str]
    scores: dict[str, dict[str, list[Score]]]
    estimates: dict[str, dict[str, Estimate]]
    hole_fractions: list[float]
    real_count: int
    problems: list[Problem]
    missing: dict[str, str]
    weights: dict[str, str]
    device: str
    crop: bool


def score_cases(
    cases: Cases,
    metrics: Sequence[str] | None = None,
    weights_dir: Path | None = None,
    niqe_face_path: Path | None = None,
    device: str = "auto",
    crop: str | None = None,
    identity: Identity | None = None,
) -> Quality:
    """Score with `metrics`, or with all that the folders allow. Every process gets the same result."""
    shards, folders = Shards(), cases.folders
    usable, unusable = choose_metrics(folders, metrics)
    check_crop(crop, folders.masks is not None, folders.real)
    scorer = Scorer(usable, weights_dir, niqe_face_path, device, bool(crop), identity)
    if any(other != scorer.metrics for other in shards.gather(scorer.metrics)):
        raise UnmaskError("the processes did not all get the same weights; name one folder with weights_dir=")
    real_files = find_images(folders.real) if folders.real and scorer.of_kind(Kind.DISTRIBUTION) else {}

    def read(name: str) -> Case:
        case = cases.read(name)
        if crop and case.hole is not None and not case.hole.any():
            raise UnmaskError("its mask is empty, so crop=hole has nothing to cut out")
        return case

    scored, unreadable = _map_pictures(shards, cases.names, read, scorer, "scoring")
    if not scored:
        raise UnmaskError(f"no picture could be scored; the first: {unreadable[0].reason}")
    real = [picture.features for picture in scored] if folders.truth and not folders.real else []
    if real_files:
        real, broken = _map_pictures(
            shards, list(real_files), lambda name: {TRUTH: read_pixels(real_files[name])}, scorer.embed, "real faces"
        )
        unreadable += broken

    scores = {
        row: {key: [picture.scores[row][key] for picture in scored] for key in keys}
        for row, keys in scored[0].scores.items()
    }
    estimates = {
        row: {key: estimate(values, metric_of(key).median) for key, values in keys.items()}
        for row, keys in scores.items()
    }
    for name in scorer.of_kind(Kind.DISTRIBUTION):
        for row, distance in _set_distances(name, scored, real, with_truth=bool(real_files)).items():
            estimates.setdefault(row, {})[name] = distance
    return Quality(
        cases=cases,
        names=[picture.name for picture in scored],
        scores=scores,
        estimates=estimates,
        hole_fractions=[picture.hole_fraction for picture in scored if picture.hole_fraction is not None],
        real_count=len(real) if scorer.of_kind(Kind.DISTRIBUTION) else 0,
        problems=cases.unmatched + unreadable,
        missing=unusable | scorer.missing,
        weights=scorer.weights,
        device=scorer.device,
        crop=scorer.crop,
    )


def check_crop(crop: str | None, has_masks: bool, real: Path | None) -> None:
    if crop not in (None, "hole"):
        raise UnmaskError(f"crop= takes hole or null, not {crop}")
    if crop and not has_masks:
        raise UnmaskError("crop=hole needs masks=")
    if crop and real:
        raise UnmaskError("the faces of real= have no holes to crop around; leave out real= or crop=hole")


def choose_metrics(
    folders: Folders, asked: Sequence[str] | None, are_clips: bool = False
) -> tuple[list[str], dict[str, str]]:
    """The metrics that these folders allow, and what each of the others that was asked for needs."""
    possible = {
        Kind.FULL_REFERENCE: folders.truth,
        Kind.EDGES: folders.truth and folders.masks,
        Kind.IDENTITY: folders.truth,
        Kind.NO_REFERENCE: True,
        Kind.TIME: are_clips,
        Kind.DISTRIBUTION: folders.truth or folders.real,
        Kind.OVERLAP: folders.masks and folders.pred_masks,
    }
    names = list(METRICS) if asked is None else read_metric_names(asked)
    usable = [name for name in names if possible[METRICS[name].kind]]
    unusable = {name: f"needs {METRICS[name].kind.value}" for name in names if name not in usable}
    if not usable:
        raise UnmaskError("; ".join(f"{name} {reason}" for name, reason in unusable.items()))
    return usable, {} if asked is None else unusable


def _map_pictures[Loaded, Result](
    shards: Shards, names: list[str], read: Callable[[str], Loaded], score: Callable[[Loaded], Result], label: str
) -> tuple[list[Result], list[Problem]]:
    """Read on a thread while scoring, then gather every process's shard in the order of `names`."""

    def try_read(name: str) -> Loaded | Problem:
        try:
            return read(name)
        except UnmaskError as error:
            return Problem(name, str(error))

    mine = shards.mine(names)
    loaded = tqdm(prefetch_map(try_read, mine, 1, 2), label, len(mine), disable=None if shards.is_main else True)
    shard = {name: item if isinstance(item, Problem) else score(item) for item, name in zip(loaded, mine, strict=True)}
    outcomes = {name: outcome for part in shards.gather(shard) for name, outcome in part.items()}
    ordered = [outcomes[name] for name in names]
    return [o for o in ordered if not isinstance(o, Problem)], [o for o in ordered if isinstance(o, Problem)]


def _set_distances(
    metric: str, scored: list[Scored], real: list[dict[str, dict[str, np.ndarray]]], with_truth: bool
) -> dict[str, Estimate]:
    network, count = str(METRICS[metric].weights), len(scored)
    reference = np.array([features[network][TRUTH] for features in real])
    distances = {}
    for row in scored[0].features[network]:
        if row != TRUTH or with_truth:
            value = _DISTANCES[metric](np.array([picture.features[network][row] for picture in scored]), reference)
            distances[row] = (
                Estimate(None, 0, None, {value: count}) if isinstance(value, str) else Estimate(value, count)
            )
    return distances
