"""The layout of the quality report."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from unmask.evaluation.catalog import FLAT_FILL, MASKED_INPUT, METRICS, NOT_METHODS, TRUTH, Kind, metric_of
from unmask.evaluation.groups import Groups
from unmask.evaluation.quality import Quality
from unmask.evaluation.statistics import Estimate
from unmask.evaluation.summary import Rows, Summary
from unmask.io.images import encode_thumbnail
from unmask.reports.document import HOLDS_ZERO, Cell, Document, Facts, Gallery, Plot, Section, Table, Tile, count
from unmask.reports.latex import NEEDS, table_to_latex
from unmask.reports.paper import cost_columns, paper_table
from unmask.reports.plots import scatter
from unmask.reports.tables import MARKS, Column, estimate_rows, metric_columns
from unmask.reports.writers import write_csv, write_document, write_json, write_text

PAPER_TABLE = "table.tex"
_TOPICS = {
    "Fidelity to the truth": (Kind.FULL_REFERENCE,),
    "Realism": (Kind.EDGES, Kind.DISTRIBUTION, Kind.NO_REFERENCE),
    "Identity": (Kind.IDENTITY,),
    "Predicted masks": (Kind.OVERLAP,),
}
# In order of preference.
_FIDELITY = ("hole_psnr", "psnr", "hole_ssim", "ssim", "hole_mae", "mae")
_PERCEPTUAL = ("hole_lpips", "lpips")
_BLIND = ("niqe_face", "niqe", "brisque")


def write_quality_report(folder: Path, quality: Quality, summary: Summary, groups: Groups, examples: int) -> None:
    sections: list[Section] = [*_warnings(summary), *main_tables(summary), *_plot(summary)]
    sections += [*_gallery(quality, summary, examples), *_differences(summary), *_breakdowns(summary), *_facts(summary)]
    hole = "" if summary.hole_share is None else f" The hole is {summary.hole_share:.1%} of a picture on average."
    left_out = f", {len(summary.problems):,} left out" if summary.problems else ""
    lead = f"N = {count(summary.n, 'picture')}{left_out}.{hole}"
    write_document(folder, Document("Unmasking quality", lead, sections))
    write_text(folder / PAPER_TABLE, f"{NEEDS}\n{table_to_latex(paper_table(summary), 'tab:unmask')}\n")
    write_json(folder / "report.json", summary.to_dict())
    _write_per_image(folder / "per_image.csv", quality, groups)


def main_tables(summary: Summary) -> Iterator[Table]:
    for title, columns in _topics(summary.methods, summary.crop):
        keys, rows = {column.key for column in columns}, estimate_rows(summary.methods, columns, summary.best)
        caption = [f"N = {summary.n:,}.", *[MARKS] * bool(keys & summary.best.keys())]
        if "identity" in keys:
            caption.append(f"By {summary.recognizer}.")
            caption += [f"{name} was trained against it, so is not ranked." for name in summary.flattered]
        yield Table(title, _header(columns), rows, " ".join(caption), sum(x[0].text in NOT_METHODS for x in rows))
    if costs := cost_columns(summary):
        costs |= {"Fill (px)": {name: str(cost.size) for name, cost in summary.costs.items()}} if summary.costs else {}
        rows = [[Cell(name), *(Cell(x.get(name, "")) for x in costs.values())] for name in summary.seconds_per_face]
        yield Table("Cost", ["Method", *costs], rows, "GFLOP and time are for one face.")


def _topics(rows: Rows, crop: bool) -> Iterator[tuple[str, list[Column]]]:
    for title, kinds in _TOPICS.items():
        if columns := [column for column in metric_columns(rows, crop) if metric_of(column.key).kind in kinds]:
            yield title, columns


def missing_metrics(summary: Summary) -> Iterator[tuple[str, str]]:
    """The labels of the metrics that are missing for one reason, and that reason."""
    for reason in dict.fromkeys(summary.missing.values()):
        yield ", ".join(METRICS[name].label for name, why in summary.missing.items() if why == reason), reason


def _header(columns: Sequence[Column]) -> list[str]:
    return ["Method", *(column.heading for column in columns)]


def _first_with_values(summary: Summary, keys: Sequence[str]) -> Column | None:
    columns = {column.key: column for column in metric_columns(summary.methods, summary.crop)}
    return next((columns[key] for key in keys if any(_has(row, key) for row in summary.methods.values())), None)


def _has(row: dict[str, Estimate], key: str) -> bool:
    return key in row and row[key].mean is not None


def _warnings(summary: Summary) -> Iterator[Facts]:
    """What a reader must know before the figures; the full list of pictures left out comes after them."""
    items = [(f"Missing: {labels}", reason) for labels, reason in missing_metrics(summary)]
    if summary.problems:
        items.append(("Pictures left out", f"{len(summary.problems):,}, from every row; each is named below."))
    if items:
        yield Facts("Not in this report", items, is_warning=True)


def _plot(summary: Summary) -> Iterator[Plot]:
    x = _first_with_values(summary, _FIDELITY)
    y = _first_with_values(summary, ("fid", "fd_dinov2", "kid", *_PERCEPTUAL, *_BLIND))
    if x and y:
        points = {
            n: (row[x.key], row[y.key]) for n, row in summary.methods.items() if _has(row, x.key) and _has(row, y.key)
        }
        corner = "right" if x.higher_is_better else "left"
        caption = f"Better is towards the lower {corner}. {x.label} alone rewards blur."
        yield Plot("Realism against fidelity", scatter(points, x.heading, y.heading, NOT_METHODS), caption)


def _gallery(quality: Quality, summary: Summary, examples: int) -> Iterator[Gallery]:
    column = _first_with_values(summary, (*_PERCEPTUAL, *_FIDELITY, *_BLIND, "iou", "dice"))
    if column is None or examples < 1:
        return
    scores = quality.scores[summary.reference].get(column.key, [])
    ranked = [i for i, score in enumerate(scores) if not isinstance(score, str) and not math.isnan(score)]
    ranked.sort(key=lambda i: scores[i], reverse=column.higher_is_better)
    each = min(examples, max(1, len(ranked) // 3))
    middle = (len(ranked) - each) // 2
    chosen = dict.fromkeys(ranked[middle : middle + each], "Median") | dict.fromkeys(ranked[-each:], "Worst")
    chosen |= dict.fromkeys(ranked[:each], "Best")
    strips = [(f"{chosen[i]}: {quality.names[i]}", _tiles(quality, i, column)) for i in ranked if i in chosen]
    if strips:
        yield Gallery("Best, median and worst", strips, f"Ranked by the {column.label} of {summary.reference}.")


def _tiles(quality: Quality, index: int, column: Column) -> list[Tile]:
    case = quality.cases.read(quality.names[index])
    pictures = case.rows | ({} if case.truth is None else {TRUTH: case.truth})
    tiles = []
    for row in sorted(pictures, key=lambda row: {MASKED_INPUT: 0, FLAT_FILL: 1, TRUTH: 3}.get(row, 2)):
        values = quality.scores.get(row, {}).get(column.key)
        detail = "" if values is None or isinstance(values[index], str) else f"{values[index]:.{column.digits}f}"
        tiles.append(Tile(encode_thumbnail(pictures[row], generated=row not in NOT_METHODS), row, detail))
    return tiles


def _differences(summary: Summary) -> Iterator[Table]:
    caption = f"Each row minus {summary.reference}, picture by picture; N = {summary.n:,}. {HOLDS_ZERO}"
    for title, columns in _topics(summary.differences, summary.crop):
        header = ["Method", *(x.heading if x.ideal is None else x.label for x in columns)]
        yield Table(
            f"Paired differences: {title.lower()}", header, estimate_rows(summary.differences, columns), caption
        )


def _breakdowns(summary: Summary) -> Iterator[Table]:
    headline = [_first_with_values(summary, keys) for keys in (_FIDELITY, _PERCEPTUAL, ("iou", "dice"))]
    for column in list(filter(None, headline)) or filter(None, [_first_with_values(summary, _BLIND)]):
        names = [name for name, row in summary.methods.items() if column.key in row]
        by_method = [Column(name, name, column.digits, column.higher_is_better) for name in names]
        for heading, groups in summary.breakdown.items():
            cells = {group: {name: of.methods[name][column.key] for name in names} for group, of in groups.items()}
            rows = [[row[0], Cell(f"{groups[row[0].text].n:,}"), *row[1:]] for row in estimate_rows(cells, by_method)]
            caption = "report.json has the other metrics."
            yield Table(f"{column.heading} by {heading}", [heading, "N", *names], rows, caption)


def _facts(summary: Summary) -> Iterator[Facts]:
    undefined: dict[str, list[str]] = {}
    for column in metric_columns(summary.methods, summary.crop):
        for name, row in summary.methods.items():
            for reason, n in row[column.key].undefined.items() if column.key in row else ():
                undefined.setdefault(f"{column.label}: {reason}", []).append(f"{name} ({n:,})")
    lists = {
        "Pictures without a value": [(reason, ", ".join(rows)) for reason, rows in undefined.items()],
        "Pictures left out": [(problem.name, problem.reason) for problem in summary.problems],
        "Conventions": list(summary.conventions.items()),
        "Weights": [(METRICS[name].label, source) for name, source in summary.weights.items()]
        or [("None", "these metrics need no weights")],
        "Sources": [*summary.folders.items(), ("versions", ", ".join(map(" ".join, summary.versions.items())))],
    }
    yield from (Facts(title, items) for title, items in lists.items() if items)


def _write_per_image(path: Path, quality: Quality, groups: Groups) -> None:
    keys = [column.key for column in metric_columns(quality.scores)]
    fractions = ["hole_share"] if quality.hole_fractions else []
    rows = []
    for method, table in quality.scores.items():
        for index, name in enumerate(quality.names):
            scores = {key: values[index] for key, values in table.items()}
            reasons = {key: score for key, score in scores.items() if isinstance(score, str)}
            row = [name, method, *("" if key in reasons else scores.get(key, "") for key in keys)]
            row += [*quality.hole_fractions[index : index + 1], *(members.get(name, "") for members in groups.values())]
            rows.append([*row, "; ".join(map(": ".join, reasons.items()))])
    write_csv(path, ["name", "method", *keys, *fractions, *(f"by {column}" for column in groups), "notes"], rows)
