"""Tables of estimates, for any report."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from unmask.evaluation.catalog import HOLE, METRICS, label_of
from unmask.evaluation.ranking import Best
from unmask.evaluation.statistics import Estimate
from unmask.reports.document import Cell

NOT_SHOWN_TO_BEAT = "†"
MARKS = (
    "Bold: the best method, which beats the runner-up (the 95% interval of their paired difference excludes zero). "
    f"{NOT_SHOWN_TO_BEAT}: the best, but not shown to beat the runner-up."
)


@dataclass(frozen=True)
class Column:
    key: str
    label: str
    digits: int
    higher_is_better: bool
    ideal: float | None = None

    @property
    def heading(self) -> str:
        if self.ideal is not None:
            return f"{self.label} →{self.ideal:g}"
        return f"{self.label} {'↑' if self.higher_is_better else '↓'}"


def metric_columns(rows: Mapping[str, Collection[str]], crop: bool = False) -> list[Column]:
    """A column for each key that any row has, in the catalog's order."""
    return [
        Column(key, label_of(key, crop), metric.digits, metric.higher_is_better, metric.ideal)
        for name, metric in METRICS.items()
        for key in (name, HOLE + name)
        if any(key in row for row in rows.values())
    ]


def estimate_rows(
    rows: Mapping[str, Mapping[str, Estimate]], columns: Sequence[Column], best: Mapping[str, Best] | None = None
) -> list[list[Cell]]:
    """A row for each name that has any of the columns, with each column's `best` marked as MARKS says."""

    def cell(name: str, column: Column) -> Cell:
        plain, top = estimate_cell(rows[name].get(column.key), column.digits), (best or {}).get(column.key)
        if top is None or name not in top.methods:
            return plain
        return replace(plain, bold=True) if top.beats_runner_up else replace(plain, mark=NOT_SHOWN_TO_BEAT)

    return [
        [Cell(name), *(cell(name, column) for column in columns)]
        for name, row in rows.items()
        if any(column.key in row for column in columns)
    ]


def estimate_cell(estimate: Estimate | None, digits: int) -> Cell:
    """Blank where the metric does not apply; with its own N where some pictures have no value."""
    if estimate is None:
        return Cell("")
    if estimate.mean is None:
        return Cell("n/a")
    details = ["[{:z.{d}f}, {:z.{d}f}]".format(*estimate.interval, d=digits)] if estimate.interval else []
    details += [f"N = {estimate.n}"] if estimate.undefined else []
    return Cell(f"{estimate.mean:z.{digits}f}", " ".join(details))
