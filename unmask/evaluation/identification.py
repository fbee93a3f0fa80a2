"""Closed-set identification within a labelled set: each probe against every other reference photo."""

from dataclasses import dataclass

import numpy as np

BLOCK = 256


@dataclass(frozen=True)
class Ranking:
    """For each probe whose person has another photo among the references."""

    probes: np.ndarray
    ranks: np.ndarray  # of the first right photo, from 1; infinite if a face was missed
    average_precisions: np.ndarray

    def within(self, rank: int) -> float:
        """A point on the cumulative match characteristic."""
        return float((self.ranks <= rank).mean())


def identify(
    probes: np.ndarray, references: np.ndarray, is_probe: np.ndarray, is_reference: np.ndarray, person: np.ndarray
) -> Ranking:
    """Both tables have a row for every photo, NaN where the face was missed. A tie goes to the wrong person."""
    gallery = np.flatnonzero(is_reference)
    known = np.bincount(person[gallery], minlength=person.max() + 1)
    asked = np.flatnonzero(is_probe & (known[person] > is_reference))
    ranks, precisions, table, owners = [], [], references[gallery].T, person[gallery]
    for first in range(0, len(asked), BLOCK):
        block = asked[first : first + BLOCK]
        for probe, scores in zip(block, probes[block] @ table, strict=True):
            same = owners == person[probe]
            right = -np.sort(-scores[same & (gallery != probe)])  # NaN last
            found = np.arange(1, len(right) + 1)
            places = np.where(np.isnan(right), np.inf, found + (scores[~same] >= right[:, None]).sum(1))
            ranks.append(places[0])
            precisions.append((found / places).mean())
    return Ranking(asked, np.array(ranks), np.array(precisions))
