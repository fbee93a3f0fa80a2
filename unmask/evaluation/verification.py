"""Error rates of one-to-one comparisons, and whether one row's are lower than another's.

A pair is accepted when its score is above the threshold. A NaN score is a pair with a missed face: it is a false
non-match if genuine, and has no say in the false match rate if not, since that would reward missing.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from unmask.evaluation.statistics import MIN_FOR_INTERVAL, Estimate

FOLDS = 10
FMRS = (0.1, 0.01, 0.001, 0.0001)
LEAST_FALSE_MATCHES = 3  # an FMR is given only if it allows this many impostors through
RESAMPLES = 1000
HELPS, HURTS, CANNOT_TELL = "helps", "hurts", "cannot tell"


@dataclass(frozen=True)
class Curve:
    """Error rates as the threshold falls through each distinct score, starting from accepting nothing."""

    thresholds: np.ndarray
    fmr: np.ndarray
    fnmr: np.ndarray

    def at_fmr(self, fmr: float) -> int:
        return int(np.searchsorted(self.fmr, fmr + 1e-12, "right")) - 1

    def fnmr_at(self, fmr: float) -> float:
        return float(self.fnmr[self.at_fmr(fmr)])

    def corners(self) -> tuple[np.ndarray, np.ndarray]:
        """The two rates, without the points in the middle of a straight run."""
        straight = (self.fmr[2:] == self.fmr[:-2]) | (self.fnmr[2:] == self.fnmr[:-2])
        kept = np.r_[True, ~straight, True][: len(self.fmr)]
        return self.fmr[kept], self.fnmr[kept]

    @property
    def at_eer(self) -> int:
        return int(np.abs(self.fmr - self.fnmr).argmin())

    @property
    def eer(self) -> float:
        return float(np.interp(0, self.fmr - self.fnmr, self.fnmr))

    @property
    def auc(self) -> float:
        return float(np.trapezoid(1 - self.fnmr, self.fmr))


class Comparisons:
    """Scores sorted once, so that each resample costs one pass."""

    def __init__(self, scores: np.ndarray, genuine: np.ndarray) -> None:
        self.scores, self.genuine = scores, genuine
        self.order = np.argsort(-scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]
        self.is_genuine = genuine[self.order]
        self.starts = np.flatnonzero(np.diff(np.r_[np.inf, scores[self.order], -np.inf]))

    def curve(self, weights: np.ndarray | None = None) -> Curve:
        weights = np.ones(len(self.scores)) if weights is None else weights
        ranked = weights[self.order]
        accepted, matched = (np.r_[0, np.cumsum(x)][self.starts] for x in (ranked, ranked * self.is_genuine))
        false = accepted - matched
        thresholds = np.r_[self.scores[self.order], -np.inf][self.starts]
        return Curve(thresholds, false / max(false[-1], 1), 1 - matched / max(weights @ self.genuine, 1))

    def errors_at(self, threshold: float) -> tuple[float, float]:
        """The false match and false non-match rates."""
        accepted, compared = self.scores > threshold, ~self.genuine & ~np.isnan(self.scores)
        return float(accepted[compared].sum() / max(compared.sum(), 1)), float(1 - accepted[self.genuine].mean())

    def accuracy(self) -> float | None:
        """LFW's: each fold is judged at the best threshold of the other nine. A missed face is always an error.

        Genuine and impostor pairs are each cut into folds in order, which for LFW's file gives its own folds.
        The two kinds count equally, so that chance is a half however many impostors there are.
        """
        fold = np.zeros(len(self.scores), int)
        for kind in (self.genuine, ~self.genuine):
            if kind.sum() < FOLDS:
                return None
            fold[kind] = np.arange(kind.sum()) * FOLDS // kind.sum()
        right = np.zeros(len(fold), bool)
        for number in range(FOLDS):
            curve = self.curve((fold != number).astype(float))
            # Halfway to the lowest score that the other folds accept.
            best = int((curve.fmr + curve.fnmr).argmin())
            last = len(curve.fmr) - 1 - int((curve.fmr + curve.fnmr == (curve.fmr + curve.fnmr)[best])[::-1].argmax())
            threshold = (curve.thresholds[max(best - 1, 0)] + curve.thresholds[last]) / 2
            judged = np.where(self.genuine, self.scores > threshold, self.scores <= threshold)
            right[fold == number] = judged[fold == number]
        return float(right[self.genuine].mean() + right[~self.genuine].mean()) / 2


def supported_fmrs(impostors: int) -> list[float]:
    return [fmr for fmr in FMRS if impostors * fmr >= LEAST_FALSE_MATCHES - 1e-9]


def gains(
    rows: Mapping[str, Comparisons], baseline: str, people: np.ndarray, error: Callable[[Curve], float]
) -> dict[str, Estimate]:
    """The baseline's error minus each other row's on the same pairs, whose (P, 2) people are resampled."""
    distinct, people = np.unique(people, return_inverse=True)
    reference, probe = people.reshape(-1, 2).T
    genuine, rng, draws = reference == probe, np.random.default_rng(0), []
    for _ in range(RESAMPLES if len(np.unique(probe[genuine])) >= MIN_FOR_INTERVAL else 0):
        copies = rng.multinomial(len(distinct), np.full(len(distinct), 1 / len(distinct))).astype(float)
        weights = copies[probe] * np.where(genuine, 1, copies[reference])
        draws.append({name: error(row.curve(weights)) for name, row in rows.items()})
    found = {}
    for name in [name for name in rows if name != baseline]:
        differences = [draw[baseline] - draw[name] for draw in draws]
        interval = (float(np.quantile(differences, 0.025)), float(np.quantile(differences, 0.975))) if draws else None
        gain = error(rows[baseline].curve()) - error(rows[name].curve())
        found[name] = Estimate(gain, len(distinct), interval)
    return found


def verdict(gain: Estimate) -> str:
    low, high = gain.interval or (0, 0)
    return HELPS if low > 0 else HURTS if high < 0 else CANNOT_TELL
