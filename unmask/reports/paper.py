"""The one table of a paper: a row for each method, and a column for each thing that readers ask."""

from collections.abc import Iterator
from dataclasses import replace

from unmask.evaluation.catalog import NOT_METHODS, Kind, label_of, metric_of
from unmask.evaluation.summary import Summary
from unmask.reports.document import Cell, Table, count
from unmask.reports.tables import MARKS, Column, estimate_rows, metric_columns

FLATTERED, FEWER_PICTURES = "‡", "§"
# Each place in the table takes the first of its metrics that was scored.
_PLACES = (
    ("psnr", "mae"),
    ("hole_psnr", "hole_mae"),
    ("ssim",),
    ("lpips",),
    ("edges",),
    ("fid", "kid", "fd_dinov2"),
    ("niqe", "niqe_face", "brisque"),
    ("identity",),
    ("iou", "dice"),
)
_MOST_DIGITS = {"ssim": 3, "lpips": 3, "edges": 2}


def paper_table(summary: Summary) -> Table:
    """Intervals are left to the report's other tables; the marks say what they would."""
    scored = {column.key: column for column in metric_columns(summary.methods)}
    columns = [column for keys in _PLACES for column in [scored[key] for key in keys if key in scored][:1]]
    columns = [replace(column, digits=_MOST_DIGITS.get(column.key, column.digits)) for column in columns]
    costs, rows = cost_columns(summary), []
    for name, *cells in estimate_rows(summary.methods, columns, summary.best):
        figures = [_without_interval(*pair, name.text, summary) for pair in zip(cells, columns, strict=True)]
        rows.append([name, *figures, *(Cell(values.get(name.text, "")) for values in costs.values())])
    marks = "".join(cell.mark for row in rows for cell in row)
    caption = " ".join(_caption(summary, columns, marks))
    header = ["Method", *(column.heading for column in columns), *costs]
    return Table("Comparison of methods", header, rows, caption, sum(row[0].text in NOT_METHODS for row in rows))


def cost_columns(summary: Summary) -> dict[str, dict[str, str]]:
    """Each method's text under each heading, without the columns that none has."""
    columns = {
        "Params (M)": {name: cost.parameters / 1e6 for name, cost in summary.costs.items()},
        "GFLOP": {name: cost.gflop for name, cost in summary.costs.items()},
        "Time (ms)": {name: 1000 * seconds for name, seconds in summary.seconds_per_face.items()},
        "Trained (min)": summary.training_minutes,
    }
    return {heading: {name: _rounded(x) for name, x in column.items()} for heading, column in columns.items() if column}


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.1f}" if value >= 0.995 else f"{value:.2g}"


def _without_interval(cell: Cell, column: Column, name: str, summary: Summary) -> Cell:
    estimate, mark = summary.methods[name].get(column.key), cell.mark
    mark += FLATTERED * (column.key == "identity" and name in summary.flattered)
    mark += FEWER_PICTURES * bool(estimate and estimate.mean is not None and estimate.undefined)
    return replace(cell, detail="", mark=mark)


def _caption(summary: Summary, columns: list[Column], marks: str) -> Iterator[str]:
    keys = {column.key for column in columns}
    hole = "" if summary.hole_share is None else f"; the hole is {summary.hole_share:.0%} of a picture on average"
    yield f"N = {count(summary.n, 'picture')}{hole}."
    if summary.crop and (cropped := [x.label for x in columns if x.label != label_of(x.key, crop=True)]):
        yield f"Scored on the square around the hole: {', '.join(cropped)}."
    if "edges" in keys:
        yield "An edge ratio of 1 is as crisp as the real face."
    if "identity" in keys:
        yield f"Identity is the cosine to the truth by {summary.recognizer}: a score, not evidence of who someone is."
    if summary.seconds_per_face:
        yield f"{'GFLOP and time are' if summary.costs else 'Time is'} for one face; time is from file to file."
    if keys & summary.best.keys():
        yield MARKS
        unpaired = [x.label for x in columns if metric_of(x.key).kind is Kind.DISTRIBUTION]
        if unpaired := unpaired + ["cost"] * bool(summary.seconds_per_face):
            yield f"No pairs, so no marks: {' and '.join(unpaired)}."
    if FLATTERED in marks:
        yield f"{FLATTERED}: trained against this recogniser, so not ranked."
    if FEWER_PICTURES in marks:
        yield f"{FEWER_PICTURES}: some pictures have no value."
