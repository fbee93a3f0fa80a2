"""Means with bootstrap intervals, over scores some of which may be reasons instead of numbers."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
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
    values = np.array([score for score in scores if _reason(score) is None], dtype=np.float64)
    undefined = dict(Counter(reason for score in scores if (reason := _reason(score))))
    statistic: Any = np.median if median else np.mean
    return replace(resample([values], statistic), undefined=undefined)


def resample(samples: Sequence[np.ndarray], statistic: Callable[..., Any]) -> Estimate:
    """`statistic(*samples, axis=)` with its interval. The samples are paired: each has a value for every picture."""
    n = len(samples[0])
    if n < MIN_FOR_INTERVAL:
        return Estimate(float(statistic(*samples)) if n else None, n)
    options = {"n_resamples": RESAMPLES, "batch": 250, "method": "percentile", "rng": np.random.default_rng(0)}
    low, high = bootstrap(tuple(samples), statistic, paired=len(samples) > 1, **options).confidence_interval
    return Estimate(float(statistic(*samples)), n, (float(low), float(high)))


def finite_pairs(first: Sequence[Score], second: Sequence[Score]) -> list[np.ndarray]:
    """The two lists without the pictures where either has no finite value."""
    pairs = [pair for pair in zip(first, second, strict=True) if not any(map(_reason, pair))]
    return list(np.array(pairs, np.float64).reshape(-1, 2).T)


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
