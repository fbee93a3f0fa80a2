"""From a labelled set and some methods to every figure of the recognition report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from unmask.errors import UnmaskError
from unmask.evaluation.groups import Groups
from unmask.inpainters import Inpainter
from unmask.inpainters.flat import FlatInpainter
from unmask.networks.eum import EUM
from unmask.pipeline import Unmasker
from unmask.recognition.classical import LEAST_PHOTOS, Ablation, ablate, blackened
from unmask.recognition.embedding import Embedder, Subject, Treatment
from unmask.recognition.people import People
from unmask.recognition.protocols import BARE, MASKED, Protocol, Sides, centred, score_protocol
from unmask.recognition.recognizers import Recognizer

MASKED_PROBE, BOTH_MASKED = "masked_probe", "both_masked"
FLAT, DISCARDED, EUM_ROW = "flat fill", "discarded", "EUM"
BOTH_DISCARDED, CENTRED = "control: reference discarded too", "control: masked, centred"
REAL_FRACTION = 0.1  # of photos in masks, from which a set without labels is taken to have real ones


@dataclass(frozen=True)
class GainOptions:
    """conf/gain.yaml describes the keys of the same names."""

    draw_masks: bool | None = None
    discard_below: float = 0.7
    classical: bool = False
    eum: EUM | None = None
    groups: Groups = field(default_factory=dict)


@dataclass(frozen=True)
class Gain:
    people: People
    recognizer: str
    masks: str  # where they came from
    protocols: dict[str, Protocol]
    missed: dict[str, list[str]]  # for each row, the photos whose face was not found
    problems: dict[str, str]  # photos that no row could use
    trained_against: list[str]  # rows whose method has learnt from this recogniser
    classical: Ablation | None


def measure_gain(
    people: People,
    methods: Mapping[str, Inpainter],
    recognizers: Sequence[Recognizer],
    embedder: Embedder,
    options: GainOptions | None = None,
) -> list[Gain]:
    """A result for each recogniser; the methods run once for all of them."""
    options = options or GainOptions()
    subjects = embedder.subjects(people.paths)
    real, source = _real_masks(people, subjects, options.draw_masks, embedder.seed)
    everyone = np.ones(len(subjects), bool)
    is_bare, is_masked = (everyone, everyone) if real is None else (~real, real)
    fills = {FLAT: FlatInpainter(), **methods}
    treatments = {
        BARE: Treatment(False),
        BOTH_DISCARDED: Treatment(False, cut=options.discard_below),
        MASKED: Treatment(True),
        DISCARDED: Treatment(True, cut=options.discard_below),
        **{name: Treatment(True, Unmasker(method, embedder.analyser)) for name, method in fills.items()},
    }
    types = people.mask_types if real is not None else [subject.mask_style(embedder.seed) for subject in subjects]
    groups = {"mask type": {name: x for name, x in zip(people.names, types, strict=True) if x}} if types else {}
    tables = embedder.embed(subjects, treatments, recognizers, real)
    classical = _classical(people, subjects, is_masked, real is None, embedder) if options.classical else None
    problems = {name: x.problem for name, x in zip(people.names, subjects, strict=True) if x.problem}
    results = []
    for recognizer, table in zip(recognizers, tables, strict=True):
        missed = {
            row: [
                people.names[i]
                for i in np.flatnonzero(np.isnan(table[row][:, 0]) & (is_masked if x.masked else is_bare))
            ]
            for row, x in treatments.items()
        }
        probes = {row: table[row] for row in (MASKED, FLAT, DISCARDED, *methods)}
        if (eum := options.eum) and eum.recognizer == recognizer.name:
            if eum.width != table[MASKED].shape[1]:
                raise UnmaskError(f"the EUM was trained on {eum.width} numbers a face, so on another {eum.recognizer}")
            with torch.no_grad():
                probes[EUM_ROW] = eum(torch.from_numpy(table[MASKED])).numpy()
        protocols = {
            key: score_protocol(people, _sides(table, probes, both), is_bare, is_masked, both, groups | options.groups)
            for key, both in ((MASKED_PROBE, False), (BOTH_MASKED, True))
        }
        scored = {key: protocol for key, protocol in protocols.items() if protocol}
        if not scored:
            raise UnmaskError(f"no genuine and impostor pairs have a masked probe. {source}")
        flagged = [name for name, method in methods.items() if recognizer.name in method.trained_against]
        results.append(Gain(people, recognizer.name, source, scored, missed, problems, flagged, classical))
    return results


def _real_masks(people: People, subjects: list[Subject], draw: bool | None, seed: int) -> tuple[np.ndarray | None, str]:
    """Which photos wear a real mask, or None if masks are to be drawn; and a sentence that says so."""
    if people.mask_types:
        worn, told_by = np.array([kind is not None for kind in people.mask_types]), "the label file"
    else:
        worn, told_by = np.array([subject.wears_mask for subject in subjects]), "the detector"
    if draw or (draw is None and (not worn.any() if people.mask_types else worn.mean() < REAL_FRACTION)):
        return None, f"Masks are drawn on every photo, with seed {seed}."
    return worn, f"Masks are real: {told_by} says that {worn.sum():,} of {len(worn):,} photos have one."


def _sides(table: Mapping[str, np.ndarray], probes: Mapping[str, np.ndarray], both_masked: bool) -> dict[str, Sides]:
    sides = {BARE: (table[BARE], table[BARE])}
    sides |= {row: (found if both_masked else table[BARE], found) for row, found in probes.items()}
    if not both_masked:
        sides[BOTH_DISCARDED] = table[BOTH_DISCARDED], table[DISCARDED]
    return sides | {CENTRED: (centred(sides[MASKED][0]), centred(table[MASKED]))}


def _classical(
    people: People, subjects: list[Subject], is_masked: np.ndarray, drawn: bool, embedder: Embedder
) -> Ablation:
    enough = np.bincount(people.person[is_masked], minlength=people.person.max() + 1) >= LEAST_PHOTOS
    chosen = np.flatnonzero(is_masked & enough[people.person])

    def face(subject: Subject) -> np.ndarray | None:
        if subject.problem:
            return None
        pixels = subject.masked(embedder.seed) if drawn else subject.read()
        (found,) = embedder.analyser.main_faces([pixels])
        return blackened(pixels, found[1]) if found else None

    return embedder.shards.on_main(
        lambda: ablate([face(subjects[index]) for index in chosen], people.person[chosen], embedder.seed)
    )
