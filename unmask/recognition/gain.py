"""From a labelled set and some methods to every figure of the recognition report."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import nn

from unmask.errors import UnmaskError
from unmask.evaluation.groups import Groups
from unmask.inpainters import Inpainter
from unmask.inpainters.flat import FlatInpainter
from unmask.networks.eum import EUM
from unmask.pipeline import Unmasker
from unmask.recognition import bag_of_features
from unmask.recognition.classical import LEAST_PHOTOS, Ablation, ablate, blackened
from unmask.recognition.embedding import Embedder, Treatment
from unmask.recognition.interface import Recognizer
from unmask.recognition.people import People
from unmask.recognition.protocols import BARE, MASKED, Protocol, Sides, centred, fused, score_protocol
from unmask.recognition.subjects import Subject

MASKED_PROBE, BOTH_MASKED = "masked_probe", "both_masked"
FLAT, DISCARDED, EUM_ROW = "flat fill", "discarded", "EUM"
BOTH_DISCARDED, CENTRED = "control: reference discarded too", "control: masked, centred"
OWN_ROWS = (BARE, MASKED, FLAT, DISCARDED, EUM_ROW, BOTH_DISCARDED, CENTRED, bag_of_features.NAME)
BASELINE, METHOD, RECOGNIZER, CONTROL = "baseline", "method", "recogniser", "control"  # the kinds of row
REAL_FRACTION = 0.1  # of photos in masks, from which a set without labels is taken to have real ones

type Table = Mapping[str, np.ndarray]  # for each treatment, an embedding of every photo


@dataclass(frozen=True)
class GainOptions:
    """conf/gain.yaml describes the keys of the same names."""

    draw_masks: bool | None = None
    discard_below: float = 0.7
    classical: bool = False
    eum: EUM | None = None
    groups: Groups = field(default_factory=dict)
    robust: Mapping[str, Recognizer] = field(default_factory=dict)
    hariri: nn.Module | None = None  # its ImageNet trunk
    grow: float | None = None


@dataclass(frozen=True)
class Gain:
    people: People
    recognizer: str
    masks: str  # where they came from
    protocols: dict[str, Protocol]
    kinds: dict[str, str]
    missed: dict[str, list[str]]  # for each row, the photos whose face was not found
    problems: dict[str, str]  # photos that no row could use
    trained_against: list[str]  # rows whose method has learnt from the recogniser that judges it
    other_starts: dict[str, str]  # mask-robust recognisers that started from another than this one
    fill_seconds: dict[str, float]  # for a photo, where this run filled any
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
    check_row_names(methods, options.robust)
    subjects = embedder.subjects(people.paths)
    real, source = _real_masks(people, subjects, options.draw_masks, embedder)
    everyone = np.ones(len(subjects), bool)
    is_bare, is_masked = (everyone, everyone) if real is None else (~real, real)
    fills = {FLAT: FlatInpainter(), **methods}
    treatments = {
        BARE: Treatment(False),
        BOTH_DISCARDED: Treatment(False, cut=options.discard_below),
        MASKED: Treatment(True),
        DISCARDED: Treatment(True, cut=options.discard_below),
        **{name: Treatment(True, Unmasker(method, embedder.analyser, options.grow)) for name, method in fills.items()},
    }
    rivals = {name: (rival, [BARE, MASKED, *methods]) for name, rival in options.robust.items()}
    if options.hariri and (bag := _hariri(options.hariri, subjects, options.discard_below, embedder)):
        rivals[bag.name] = bag, [BARE, MASKED]
    tables = embedder.embed(subjects, treatments, [*((x, treatments) for x in recognizers), *rivals.values()], real)
    rival_tables = dict(zip(rivals, tables[len(recognizers) :], strict=True))
    types = people.mask_types if real is not None else [subject.mask_style(embedder.masks) for subject in subjects]
    groups = {"mask type": {name: x for name, x in zip(people.names, types, strict=True) if x}} if types else {}
    classical = _classical(people, subjects, is_masked, real is None, embedder) if options.classical else None
    problems = {name: x.problem for name, x in zip(people.names, subjects, strict=True) if x.problem}
    missed = {}
    for row, treatment in treatments.items():
        lost = np.isnan(tables[0][row][:, 0]) & (is_masked if treatment.masked else is_bare)
        missed[row] = [people.names[i] for i in np.flatnonzero(lost)]
    results = []
    for recognizer, table in zip(recognizers, tables, strict=False):
        probes = {row: table[row] for row in (MASKED, DISCARDED, *fills)}
        probes |= {_fused_row(name): fused(table[name], table[MASKED]) for name in fills}
        probes |= _eum(options.eum, recognizer, table)
        kinds, protocols = _kinds(probes, rival_tables), {}
        for key, both in ((MASKED_PROBE, False), (BOTH_MASKED, True)):
            sides = _sides(table, probes, rival_tables, both)
            sides = {row: sides[row] for row in kinds if row in sides}
            if protocol := score_protocol(people, sides, is_bare, is_masked, both, groups | options.groups):
                protocols[key] = protocol
        if not protocols:
            raise UnmaskError(f"no genuine and impostor pairs have a masked probe. {source}")
        flagged = _trained_against(methods, recognizer, options.robust)
        starts = {name: str(x.started_from) for name, x in options.robust.items() if recognizer.name not in x.lineage}
        notes = missed, problems, flagged, starts, embedder.fill_seconds()
        results.append(Gain(people, recognizer.name, source, protocols, kinds, *notes, classical))
    return results


def _kinds(probes: Table, rivals: Mapping[str, Table]) -> dict[str, str]:
    """Each row's kind, in the order of the report."""
    controls = dict.fromkeys((FLAT, _fused_row(FLAT), BOTH_DISCARDED, CENTRED), CONTROL)
    kinds = dict.fromkeys((BARE, MASKED), BASELINE)
    kinds |= {row: METHOD for row in probes if row not in kinds | controls}
    kinds |= {_row(name, fill): RECOGNIZER for name, table in rivals.items() for fill in table if fill != BARE}
    return kinds | controls


def _trained_against(
    methods: Mapping[str, Inpainter], judge: Recognizer, robust: Mapping[str, Recognizer]
) -> list[str]:
    rows = []
    for name, method in methods.items():
        rows += [name, _fused_row(name)] * bool(judge.lineage & {*method.trained_against})
        rows += [_row(other, name) for other, rival in robust.items() if rival.lineage & {*method.trained_against}]
    return rows


def check_row_names(methods: Collection[str], robust: Collection[str]) -> None:
    rows = Counter([*OWN_ROWS, *methods, *map(_fused_row, (FLAT, *methods))])
    rows.update(_row(name, fill) for name in robust for fill in (MASKED, *methods))
    if (name := max(rows, key=rows.__getitem__)) and rows[name] > 1:
        raise UnmaskError(f"two rows would be named {name}; give yours another name, as in {{ours:runs/a}}")


def _fused_row(fill: str) -> str:
    return f"{fill} + {MASKED}"


def _row(rival: str, treatment: str) -> str:
    return rival if treatment == MASKED else f"{rival} after {treatment}"


def _real_masks(
    people: People, subjects: list[Subject], draw: bool | None, embedder: Embedder
) -> tuple[np.ndarray | None, str]:
    """Which photos wear a real mask, or None if masks are to be drawn; and a sentence that says so."""
    if people.mask_types:
        worn, told_by = np.array([kind is not None for kind in people.mask_types]), "the label file"
    else:
        worn, told_by = np.array([subject.wears_mask for subject in subjects]), "the detector"
    if draw or (draw is None and (not worn.any() if people.mask_types else worn.mean() < REAL_FRACTION)):
        how = "pasted" if embedder.masks.pasted else "drawn"
        return None, f"Masks are {how} on every photo, with seed {embedder.masks.seed}."
    source = f"Masks are real: {told_by} says that {worn.sum():,} of {len(worn):,} photos have one."
    if embedder.masks.pasted:
        raise UnmaskError(f"pasted=true is for masks that we put on; add draw_masks=true, or leave it out. {source}")
    return worn, source


def _eum(eum: EUM | None, recognizer: Recognizer, table: Table) -> dict[str, np.ndarray]:
    if eum is None or eum.recognizer != recognizer.name:
        return {}
    if eum.width != table[MASKED].shape[1]:
        raise UnmaskError(f"the EUM was trained on {eum.width} numbers a face, so on another {eum.recognizer}")
    with torch.no_grad():
        return {EUM_ROW: eum(torch.from_numpy(table[MASKED])).numpy()}


def _hariri(trunk: nn.Module, subjects: list[Subject], cut: float, embedder: Embedder) -> Recognizer | None:
    chosen = sorted((x for x in subjects if not x.problem), key=lambda x: x.digest)[: bag_of_features.CODEBOOK_FACES]
    faces = [(x.read(), x.alignment) for x in chosen if x.alignment is not None]
    device = str(embedder.analyser.runtime.device)
    return bag_of_features.hariri(trunk, faces, cut, embedder.masks.seed, device) if faces else None


def _sides(table: Table, probes: Table, rivals: Mapping[str, Table], both_masked: bool) -> dict[str, Sides]:
    def sides_of(own: Table, found: np.ndarray) -> Sides:
        return Sides(found if both_masked else own[BARE], found, own[BARE])

    sides = {BARE: Sides(table[BARE], table[BARE], table[BARE])}
    sides |= {row: sides_of(table, found) for row, found in probes.items()}
    for name, own in rivals.items():
        sides |= {_row(name, fill): sides_of(own, found) for fill, found in own.items() if fill != BARE}
    if not both_masked:
        sides[BOTH_DISCARDED] = Sides(table[BOTH_DISCARDED], table[DISCARDED], table[BARE])
    return sides | {CENTRED: Sides(centred(sides[MASKED].references), centred(table[MASKED]), table[BARE])}


def _classical(
    people: People, subjects: list[Subject], is_masked: np.ndarray, drawn: bool, embedder: Embedder
) -> Ablation:
    enough = np.bincount(people.person[is_masked], minlength=people.person.max() + 1) >= LEAST_PHOTOS
    chosen = np.flatnonzero(is_masked & enough[people.person])

    def face(subject: Subject) -> np.ndarray | None:
        if subject.problem:
            return None
        pixels = subject.masked(embedder.masks) if drawn else subject.read()
        (found,) = embedder.analyser.main_faces([pixels])
        return blackened(pixels, found[1]) if found else None

    return embedder.shards.on_main(
        lambda: ablate([face(subjects[index]) for index in chosen], people.person[chosen], embedder.masks.seed)
    )
