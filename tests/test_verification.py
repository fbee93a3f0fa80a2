import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from unmask.evaluation.identification import identify
from unmask.evaluation.verification import Comparisons, gains, supported_fmrs, verdict


def sample(seed, count=900, gap=1.5, digits=1):
    rng = np.random.default_rng(seed)
    genuine = rng.random(count) < 0.4
    return (rng.normal(size=count) + gap * genuine).round(digits), genuine


@pytest.mark.parametrize("seed", range(6))
def test_error_rates_agree_with_scikit_learn_with_ties_and_weights(seed):
    scores, genuine = sample(seed, digits=seed)
    weights = np.random.default_rng(seed).integers(0, 4, len(scores)).astype(float)
    comparisons = Comparisons(scores, genuine)
    curve = comparisons.curve(weights)
    fpr, tpr, _ = roc_curve(genuine, scores, sample_weight=weights, drop_intermediate=False)
    assert curve.auc == pytest.approx(roc_auc_score(genuine, scores, sample_weight=weights))
    assert curve.eer == pytest.approx(np.interp(0, fpr + tpr - 1, fpr))
    for fmr in (0.1, 0.01):
        assert curve.fnmr_at(fmr) == pytest.approx(1 - tpr[fpr <= fmr].max())
        plain = comparisons.curve()
        at = plain.at_fmr(fmr)
        assert comparisons.errors_at(plain.thresholds[at]) == pytest.approx((plain.fmr[at], plain.fnmr[at]))


def test_two_gaussians_give_the_closed_form():
    comparisons = Comparisons(*sample(0, 200_000, 2, 9))
    assert (comparisons.curve().eer, 1 - comparisons.accuracy()) == pytest.approx((0.1587, 0.1587), abs=0.004)


def test_a_missed_face_is_an_error_and_never_helps():
    scores, genuine = np.r_[np.ones(20), np.zeros(20)], np.arange(40) < 20
    scores[[0, 1, 39]] = np.nan
    comparisons = Comparisons(scores, genuine)
    assert comparisons.curve().fnmr_at(0.01) == pytest.approx(0.1) and comparisons.accuracy() == pytest.approx(37 / 40)
    nothing = Comparisons(np.full(40, np.nan), genuine)
    assert (nothing.curve().fnmr_at(0.1), nothing.curve().eer, nothing.accuracy()) == (1, 1, 0)


def test_only_supported_false_match_rates_are_given():
    assert [supported_fmrs(count) for count in (29, 30, 299, 3000)] == [[], [0.1], [0.1], [0.1, 0.01, 0.001]]


def test_verdicts_follow_the_truth_and_too_few_people_cannot_tell():
    rng = np.random.default_rng(0)
    people = rng.integers(60, size=(1500, 2))
    people[:600, 1] = people[:600, 0]
    genuine = np.equal(*people.T)
    gaps = {"masked": 1.5, "better": 2.5, "worse": 0.5, "same": 1.5}
    rows = {name: Comparisons(rng.normal(size=1500) + gap * genuine, genuine) for name, gap in gaps.items()}
    assert [verdict(x) for x in gains(rows, "masked", people, lambda curve: curve.eer).values()] == [
        "helps",
        "hurts",
        "cannot tell",
    ]
    assert {verdict(x) for x in gains(rows, "masked", people % 5, lambda curve: curve.eer).values()} == {"cannot tell"}


def test_ranks_and_average_precision_agree_with_sorting():
    rng, person = np.random.default_rng(0), np.r_[np.arange(40) // 4, 10]
    probes, references = rng.normal(size=(2, 41, 6)) + rng.normal(size=(11, 6))[person]
    probes[0] = np.nan
    ranking = identify(probes, references, *np.ones((2, 41), bool), person)
    assert ranking.probes.tolist() == list(range(40)) and (ranking.ranks[0], ranking.average_precisions[0]) == (
        np.inf,
        0,
    )
    for probe in range(1, 40):
        scores, right = np.delete(references @ probes[probe], probe), np.delete(person == person[probe], probe)
        assert ranking.ranks[probe] == 1 + right[np.argsort(-scores)].argmax()
        assert ranking.average_precisions[probe] == pytest.approx(average_precision_score(right, scores))
