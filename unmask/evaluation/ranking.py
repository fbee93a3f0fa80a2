"""Which method is best at a metric, and whether the pictures show it to beat the runner-up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unmask.evaluation.catalog import Metric, Score
from unmask.evaluation.statistics import Estimate, finite_pairs, resample


@dataclass(frozen=True)
class Best:
    """`lead` is how much better it is than the runner-up on the same pictures."""

    methods: list[str]  # several if they tie
    runner_up: str
    lead: Estimate
    beats_runner_up: bool


def best_of(scores: Mapping[str, Sequence[Score]], metric: Metric) -> Best | None:
    """None unless two methods have values."""

    def merit(values: np.ndarray, axis: int = -1) -> np.ndarray:
        if metric.ideal is not None:
            return -np.abs(np.median(values, axis) - metric.ideal)
        return values.mean(axis) * (1 if metric.higher_is_better else -1)

    merits = {name: merit(values) for name, x in scores.items() if len(values := finite_pairs(x, x)[0])}
    if len(merits) < 2:
        return None
    first, second, *_ = sorted(merits, key=lambda name: -merits[name])
    lead = resample(finite_pairs(scores[first], scores[second]), lambda a, b, axis=-1: merit(a, axis) - merit(b, axis))
    tied = [name for name in merits if merits[name] == merits[first]]
    return Best(tied, second, lead, len(tied) == 1 and lead.interval is not None and lead.interval[0] > 0)
