"""The layout of the recognition report."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from unmask.evaluation.statistics import MIN_FOR_INTERVAL
from unmask.evaluation.verification import FOLDS, LEAST_FALSE_MATCHES, RESAMPLES, verdict
from unmask.recognition.gain import BASELINE, BOTH_MASKED, CONTROL, MASKED_PROBE, METHOD, RECOGNIZER, Gain
from unmask.recognition.protocols import BARE, MASKED, Protocol, fnmr_key
from unmask.reports import plots
from unmask.reports.document import Cell, Document, Facts, Plot, Section, Table, count
from unmask.reports.gain_answer import headline, reasons
from unmask.reports.writers import write_csv, write_document, write_json

TITLES = {MASKED_PROBE: "Masked probe, bare reference", BOTH_MASKED: "Both masked"}
RANKS = range(1, 21)
COLOURS = {BASELINE: "#444444", METHOD: "#0072b2", RECOGNIZER: "#009e73", CONTROL: "#d55e00"}  # in every plot
_NAMES_SHOWN = 10
_CONVENTIONS = {
    "Alignment": "In every row the main face is found again on the picture that the recogniser gets, and fitted to "
    "its five-point template. Methods see only the masked photo, and find the mask themselves.",
    "Scores": "The cosine of two embeddings. The reference is always another photo.",
    "Missed faces": "A pair with a missed face is a false non-match if genuine, an error in accuracy either way, and "
    "is left out of the false match rate. A missed probe has no rank.",
    "Accuracy": f"{FOLDS} folds, each judged at the best threshold of the others; "
    "genuine and impostor pairs weigh the same.",
    "FMR": f"Only rates that let at least {LEAST_FALSE_MATCHES} impostor pairs through are given.",
    "Gain": f"The masked row's error minus the row's, on the same pairs. Brackets hold a 95% percentile interval from "
    f"{RESAMPLES:,} resamples of the people, given from {MIN_FOR_INTERVAL} people. The verdict is whether it excludes "
    "zero, with no correction for the number of rows.",
    "Fused rows": "In NAME + masked, the probe is the mean of the unmasked and the masked photo's embeddings.",
    "Controls": "A flat colour, hiding the same part of the reference, or taking each side's mean off its embeddings "
    "can lower the error with no face drawn. No method gets any of these, so its gain is its own.",
    "Identification": "Each probe is ranked against every other reference photo, if its person has one.",
}


def write_gain_report(
    folder: Path, gain: Gain, notes: dict[str, str], minutes: Mapping[str, float] | None = None
) -> None:
    """`minutes` is how long each row that is a run was trained."""
    conventions = {"Recogniser": gain.recognizer, "Masks": gain.masks, **notes, **_CONVENTIONS}
    if gain.people.packed:
        conventions["Alignment"] = "The file's faces are aligned already, and every row takes them as they are."
        conventions["Identification"] = "Left out, since the file does not say who is who."
    conventions["Versions"] = ", ".join(f"{name} {version(name)}" for name in ("unmask", "torch", "numpy"))
    sections: list[Section] = [Facts("Why", reasons(gain))]
    sections += [Facts("Read with care", x, is_warning=True)] if (x := warnings(gain)) else []
    for key in gain.protocols:
        sections += [gain_table(gain, key), _gains_plot(gain, key)]
    sections += _costs(gain, minutes or {})
    for key, protocol in gain.protocols.items():
        sections += [*_details(TITLES[key], protocol), *_plots(gain, key)]
    if found := gain.classical:
        rows = [[Cell(name), _percent(accuracy)] for name, accuracy in found.accuracy.items()]
        caption = (
            f"Blackened mask, robust PCA, LBP and KNN, with no recogniser. {count(found.tested, 'masked photo')} of "
            f"{found.people:,} people that the swarm never saw; it chose k = {found.k}. Plain KNN with its features "
            f"ran at {found.faces_per_second:.0f} faces a second."
        )
        sections.append(Table("Classical identification", ["Classifier", "Accuracy, %"], rows, caption))
    sections.append(Facts("Conventions", [*conventions.items()]))
    write_document(folder, Document("Recognition gain", headline(gain), sections))
    by_protocol = {key: _data(protocol) for key, protocol in gain.protocols.items()}
    content = {"methods": next(iter(by_protocol.values()))["methods"], "protocols": by_protocol, "missed": gain.missed}
    content |= {"problems": gain.problems, "trained_against": gain.trained_against, "conventions": conventions}
    content |= {"answer": headline(gain), "kinds": gain.kinds}
    content |= {"fill_seconds": gain.fill_seconds, "training_minutes": dict(minutes or {})}
    write_json(folder / "report.json", content | {"classical": gain.classical and asdict(gain.classical)})
    write_csv(folder / "per_image.csv", ["protocol", "method", "name", "rank", "average_precision"], _per_image(gain))


def warnings(gain: Gain) -> list[tuple[str, str]]:
    found = []
    for kind, judge in ((METHOD, gain.recognizer), (RECOGNIZER, "that recogniser, or the one that it started from")):
        if names := [name for name in gain.trained_against if gain.kinds[name] == kind]:
            flattered = f"the fill was trained against {judge}, which flatters it here; judge it by another recogniser"
            found.append(("; ".join(names), flattered))
    for name, start in gain.other_starts.items():
        found.append(
            (name, f"started from {start}, so its gain over {gain.recognizer} is not that of its recipe alone")
        )
    found += gain.problems.items()
    for row, names in gain.missed.items():
        if names := [name for name in names if name not in gain.problems]:
            more = ", and more in report.json" if len(names) > _NAMES_SHOWN else ""
            found.append((row, f"missed {count(len(names), 'face')}: {', '.join(names[:_NAMES_SHOWN])}{more}"))
    return found + [(title, "the set has no such pairs") for key, title in TITLES.items() if key not in gain.protocols]


def gain_table(gain: Gain, key: str) -> Table:
    protocol, rows = gain.protocols[key], []
    baseline = protocol.rows[MASKED].figures[protocol.main]
    has_rivals = RECOGNIZER in gain.kinds.values()
    for name, row in protocol.rows.items():
        cells = [
            Cell(name + " (trained against it)" * (name in gain.trained_against)),
            Cell(gain.kinds[name]),
            _percent(row.figures[protocol.main]),
        ]
        if (found := protocol.gains.get(name)) and found.mean is not None:
            interval = "[{:z.1f}, {:z.1f}]".format(*np.multiply(found.interval, 100)) if found.interval else ""
            cut = Cell(f"{100 * found.mean / baseline:z.0f}" if baseline else "n/a")
            cells += [Cell(f"{100 * found.mean:+z.1f}", interval), cut, Cell(verdict(found))]
        cells += [Cell("")] * (6 - len(cells))
        if has_rivals:
            has_own = name == BARE or gain.kinds[name] == RECOGNIZER
            cells.append(_percent(row.figures.get("bare_accuracy")) if has_own else Cell(""))
        rows.append(cells)
    caption = _counts(protocol, MASKED) + "."
    if BARE in protocol.rows and not np.array_equal(protocol.rows[BARE].pairs, protocol.rows[MASKED].pairs):
        caption += f" The bare row has its own {_counts(protocol, BARE)}."
    main = _headings(protocol)[protocol.main]
    header = ["Probe", "Kind", f"{main}, % ↓", "Gain, points", "Error cut, %", "Verdict"]
    return Table(TITLES[key], header + ["Bare accuracy, % ↑"] * has_rivals, rows, caption)


def _costs(gain: Gain, minutes: Mapping[str, float]) -> list[Table]:
    rows = []
    for name in dict.fromkeys([*gain.fill_seconds, *minutes]):
        trained, seconds = minutes.get(name), gain.fill_seconds.get(name)
        rows.append(
            [Cell(name), Cell(f"{trained:.1f}" if trained else ""), Cell(f"{1000 * seconds:.0f}" if seconds else "")]
        )
    caption = "Unmasking includes finding the face and its mask, and is not timed where the cache had every photo."
    return [Table("Time", ["Row", "Training, minutes", "Unmasking, ms a photo"], rows, caption)] if rows else []


def _counts(protocol: Protocol, row: str) -> str:
    genuine = protocol.rows[row].comparisons.genuine
    return f"{genuine.sum():,} genuine and {count((~genuine).sum(), 'impostor pair')}"


def _headings(protocol: Protocol) -> dict[str, str]:
    return {
        "accuracy": "Accuracy",
        "auc": "AUC",
        "eer": "EER",
        **{fnmr_key(fmr): f"FNMR at {100 * fmr:g}% FMR" for fmr in protocol.fmrs},
        "fmr_at_bare_threshold": "FMR at bare threshold",
        "fnmr_at_bare_threshold": "FNMR at bare threshold",
    }


def _details(title: str, protocol: Protocol) -> Iterator[Table]:
    def table(name: str, headings: dict[str, str], caption: str) -> Table:
        rows = [[Cell(x), *(_percent(row.figures.get(key)) for key in headings)] for x, row in protocol.rows.items()]
        return Table(f"{title}: {name}", ["Probe", *headings.values()], rows, caption)

    point = "its equal error rate" if protocol.main == "eer" else "1% FMR"
    yield table(
        "verification",
        _headings(protocol),
        f"In per cent. The bare threshold is the recogniser's own on bare faces, at {point}.",
    )
    if ranking := protocol.rows[MASKED].ranking:
        caption = f"In per cent; {count(len(ranking.probes), 'probe')}."
        yield table("identification", {"rank_1": "Rank-1", "rank_5": "Rank-5", "map": "mAP"}, caption)
    for column, groups in protocol.breakdown.items():
        rows = [[Cell(x), *(_percent(errors[x]) for _, errors in groups.values())] for x in protocol.rows if x != BARE]
        header = ["Probe", *(f"{group} ({pairs:,})" for group, (pairs, _) in groups.items())]
        caption = f"FNMR in per cent, at each row's own threshold for {point}. Genuine pairs are in brackets."
        yield Table(f"{title}: by {column}", header, rows, caption)


def _gains_plot(gain: Gain, key: str) -> Plot:
    svg = plots.intervals(gain.protocols[key].gains, gain.kinds, COLOURS, "Gain over the masked row, points")
    return Plot(f"{TITLES[key]}: gains", svg, "A row helps if its whole interval lies to the right of zero.")


def _plots(gain: Gain, key: str) -> Iterator[Plot]:
    title, rows = TITLES[key], gain.protocols[key].rows
    colours = {name: COLOURS[gain.kinds[name]] for name in rows}

    def panels(lines: dict[str, plots.Line], labels: tuple[str, str], log: bool) -> bytes:
        behind = {name: lines.pop(name) for name in (MASKED, BARE) if name in lines}
        return plots.curve_panels(lines, colours, behind, labels, log)

    det = panels({name: row.comparisons.curve().corners() for name, row in rows.items()}, ("FMR, %", "FNMR, %"), True)
    yield Plot(f"{title}: DET curves", det, "Lower is better. A row with no errors runs along the axes' zeros.")
    cmc = {
        name: (np.array(RANKS), np.array([*map(x.within, RANKS)])) for name, row in rows.items() if (x := row.ranking)
    }
    if cmc:
        svg = panels(cmc, ("Rank", "Probes identified, %"), False)
        yield Plot(f"{title}: CMC curves", svg, "Higher is better. Each panel has its own scale.")
    compared = {name: row.comparisons for name, row in rows.items()}
    scores = {name: {"genuine": x.scores[x.genuine], "impostor": x.scores[~x.genuine]} for name, x in compared.items()}
    yield Plot(f"{title}: scores", plots.histograms(scores, colours, "Cosine"), "Less overlap is better.")


def _percent(value: float | None) -> Cell:
    return Cell("n/a" if value is None else f"{100 * value:.2f}")


def _data(protocol: Protocol) -> dict[str, Any]:
    methods: dict[str, Any] = {}
    for name, row in protocol.rows.items():
        methods[name] = {key: {"mean": value} for key, value in row.figures.items()}
        methods[name]["cmc"] = row.ranking and [row.ranking.within(rank) for rank in RANKS]
        if found := protocol.gains.get(name):
            methods[name]["gain"] = {"mean": found.mean, "interval": found.interval, "verdict": verdict(found)}
    genuine = protocol.rows[MASKED].comparisons.genuine
    counts = {"genuine": int(genuine.sum()), "impostors": int((~genuine).sum())}
    return {**counts, "gain_in": protocol.main, "methods": methods, "breakdown": protocol.breakdown}


def _per_image(gain: Gain) -> Iterator[list[object]]:
    for key, protocol in gain.protocols.items():
        for name, row in protocol.rows.items():
            if (ranking := row.ranking) is None:
                continue
            for probe, rank, precision in zip(ranking.probes, ranking.ranks, ranking.average_precisions, strict=True):
                yield [key, name, gain.people.names[probe], f"{rank:g}", round(precision, 6)]
