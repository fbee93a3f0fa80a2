"""Means with bootstrap intervals, over scores some of which may be reasons instead of numbers."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.stats import bootstrap

from unmask.evaluation.catalog import Score

RESAMPLES = 2000
MIN_FOR_INTERVAL = 10
INTERVAL_CONVENTION = (
    f"Brackets hold 95% percentile bootstrap intervals ({RESAMPLES:,} resamples of the pictures), given from "
    f"N = {MIN_FOR_INTERVAL}. They take pictures as independent, so are too narrow if people repeat. "
    "Distances between sets get none: resampling repeats pictures, which biases them."
)


@dataclass(frozen=True)
class Estimate:
    """A figure from `n` pictures. `undefined` counts, by reason, the pictures that are not in it."""

    mean: float | None
    n: int
    interval: tuple[float, float] | None = None
    undefined: dict[str, int] = field(default_factory=dict)


def estimate(scores: Sequence[Score], median: bool = False) -> Estimate:
    """The mean, or the median, of the finite scores."""
    statistic: Callable[..., Any] = np.median if median else np.mean
    values = np.array([score for score in scores if _reason(score) is None], dtype=np.float64)
    undefined = dict(Counter(reason for score in scores if (reason := _reason(score))))
    if len(values) < MIN_FOR_INTERVAL:
        return Estimate(float(statistic(values)) if len(values) else None, len(values), None, undefined)
    generator = np.random.default_rng(0)
    result = bootstrap((values,), statistic, n_resamples=RESAMPLES, batch=250, method="percentile", rng=generator)
    low, high = result.confidence_interval
    return Estimate(float(statistic(values)), len(values), (float(low), float(high)), undefined)


def paired_difference(scores: Sequence[Score], reference: Sequence[Score], median: bool = False) -> Estimate:
    """The estimate of `scores - reference`, over the pictures where both are finite."""
    pairs = zip(scores, reference, strict=True)
    return estimate([_reason(a) or _reason(b) or float(a) - float(b) for a, b in pairs], median)


def _reason(score: Score) -> str | None:
    if isinstance(score, str):
        return score
    if math.isnan(score):
        return "not a number"
    return "identical to the truth, so infinite" if math.isinf(score) else None
