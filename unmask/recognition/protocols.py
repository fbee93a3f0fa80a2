"""Every figure of one protocol, from embeddings: who is the probe, who the reference, and how each row does."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unmask.evaluation.identification import Ranking, identify
from unmask.evaluation.statistics import Estimate
from unmask.evaluation.verification import Comparisons, Curve, gains, supported_fmrs
from unmask.recognition.people import People

BARE, MASKED = "bare", "masked"
MAIN_FMR = 0.01


class Sides(NamedTuple):
    """Embeddings, with a row for every photo."""

    references: np.ndarray
    probes: np.ndarray
    bare: np.ndarray  # by the same recogniser, whose threshold is set on them


@dataclass(frozen=True)
class Row:
    pairs: np.ndarray
    comparisons: Comparisons
    ranking: Ranking | None  # None where the set does not say who is who
    figures: dict[str, float | None]


@dataclass(frozen=True)
class Protocol:
    rows: dict[str, Row]
    people: int  # those with a genuine pair, whom the intervals rest on
    fmrs: list[float]
    main: str  # the error that gains are in
    gains: dict[str, Estimate]
    breakdown: dict[str, dict[str, tuple[int, dict[str, float]]]]  # column, group: genuine pairs, each row's FNMR


def fnmr_key(fmr: float) -> str:
    return f"fnmr_at_{fmr:g}"


def select_pairs(people: People, is_reference: np.ndarray, is_probe: np.ndarray) -> np.ndarray | None:
    """The pairs that fit, turned round where that makes them fit; None without both genuine and impostor ones."""
    forward, backward = (
        is_reference[pairs[:, 0]] & is_probe[pairs[:, 1]] for pairs in (people.pairs, people.pairs[:, ::-1])
    )
    pairs = np.where(forward[:, None], people.pairs, people.pairs[:, ::-1])[forward | backward]
    genuine = np.equal(*people.person[pairs].T)
    return pairs if genuine.any() and not genuine.all() else None


def score_protocol(
    people: People,
    sides: Mapping[str, Sides],
    is_bare: np.ndarray,
    is_masked: np.ndarray,
    both_masked: bool,
    groups: Mapping[str, Mapping[str, str]],
) -> Protocol | None:
    """With drawn masks every photo is both bare and masked. None if the set has no pairs for this protocol."""
    is_reference = is_masked if both_masked else is_bare
    pairs = select_pairs(people, is_reference, is_masked)
    if pairs is None:
        return None
    genuine = np.equal(*people.person[pairs].T)
    fmrs = supported_fmrs(int((~genuine).sum()))
    by_fmr = MAIN_FMR in fmrs

    def operating_point(curve: Curve) -> float:
        return curve.thresholds[curve.at_fmr(MAIN_FMR) if by_fmr else curve.at_eer]

    def compare(references: np.ndarray, probes: np.ndarray, chosen: np.ndarray) -> Comparisons:
        scores = np.einsum("pd,pd->p", references[chosen[:, 0]], probes[chosen[:, 1]]).astype(float)
        return Comparisons(scores, np.equal(*people.person[chosen].T))

    rows: dict[str, Row] = {}
    bare_pairs, bare_results = select_pairs(people, is_bare, is_bare), {}
    for name, (references, probes, bare) in sides.items():
        roles, own = ((is_bare, is_bare), bare_pairs) if name == BARE else ((is_masked, is_reference), pairs)
        if own is None:
            continue
        comparisons = compare(references, probes, own)
        ranking = None if people.packed else identify(probes, references, *roles, people.person)
        rows[name] = Row(own, comparisons, ranking, _figures(comparisons, ranking, fmrs))
        if bare_pairs is not None:
            if id(bare) not in bare_results:
                unmasked = compare(bare, bare, bare_pairs)
                bare_results[id(bare)] = operating_point(unmasked.curve()), unmasked.accuracy()
            threshold, accuracy = bare_results[id(bare)]
            fmr, fnmr = comparisons.errors_at(threshold)
            rows[name].figures.update(fmr_at_bare_threshold=fmr, fnmr_at_bare_threshold=fnmr, bare_accuracy=accuracy)

    compared = {name: row.comparisons for name, row in rows.items() if name != BARE}
    gained = gains(compared, MASKED, people.person[pairs], lambda x: x.fnmr_at(MAIN_FMR) if by_fmr else x.eer)
    rejected = {name: ~(row.scores[genuine] > operating_point(row.curve())) for name, row in compared.items()}
    breakdown = {}
    for column, of_photo in groups.items():
        of_pair = np.array([of_photo.get(people.names[probe], "") for probe in pairs[genuine, 1]])
        breakdown[column] = {
            group: (
                int((of_pair == group).sum()),
                {row: float(x[of_pair == group].mean()) for row, x in rejected.items()},
            )
            for group in np.unique(of_pair).tolist()
            if group
        }
    return Protocol(
        rows,
        len(np.unique(people.person[pairs[genuine]])),
        fmrs,
        fnmr_key(MAIN_FMR) if by_fmr else "eer",
        gained,
        breakdown,
    )


def _figures(comparisons: Comparisons, ranking: Ranking | None, fmrs: list[float]) -> dict[str, float | None]:
    curve, own_fmrs = comparisons.curve(), supported_fmrs(int((~comparisons.genuine).sum()))
    return {
        "accuracy": comparisons.accuracy(),
        "auc": curve.auc,
        "eer": curve.eer,
        **{fnmr_key(fmr): curve.fnmr_at(fmr) if fmr in own_fmrs else None for fmr in fmrs},
        "rank_1": ranking.within(1) if ranking else None,
        "rank_5": ranking.within(5) if ranking else None,
        "map": float(ranking.average_precisions.mean()) if ranking else None,
        "missed_pairs": int(np.isnan(comparisons.scores).sum()),
    }


def centred(embeddings: np.ndarray) -> np.ndarray:
    """Without the mean of their side, which holds much of what a mask adds."""
    moved = embeddings - np.nansum(embeddings, 0) / max(np.count_nonzero(~np.isnan(embeddings[:, 0])), 1)
    return moved / np.linalg.norm(moved, axis=1, keepdims=True).clip(1e-12)


def fused(filled: np.ndarray, masked: np.ndarray) -> np.ndarray:
    """Their mean. A fill invents another person's features, and a mask adds its own; only the real face is in both."""
    total = filled + masked
    return total / np.linalg.norm(total, axis=1, keepdims=True).clip(1e-12)
