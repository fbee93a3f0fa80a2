"""Tables of estimates, for any report."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from unmask.evaluation.statistics import Estimate
from unmask.reports.document import Cell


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


def estimate_rows(
    rows: Mapping[str, Mapping[str, Estimate]], columns: Sequence[Column], contenders: Collection[str] = ()
) -> list[list[Cell]]:
    """A row for each name that has any of the columns, with the best of two or more `contenders` in bold."""
    best = {}
    for column in columns:
        means = [e.mean for row in contenders if (e := rows[row].get(column.key)) and e.mean is not None]
        if len(means) > 1 and column.ideal is None:
            best[column.key] = max(means) if column.higher_is_better else min(means)
    return [
        [
            Cell(name),
            *(
                estimate_cell(row.get(c.key), c.digits, best.get(c.key) if name in contenders else None)
                for c in columns
            ),
        ]
        for name, row in rows.items()
        if any(column.key in row for column in columns)
    ]


def estimate_cell(estimate: Estimate | None, digits: int, best: float | None = None) -> Cell:
    """Blank where the metric does not apply; with its own N where some pictures have no value."""
    if estimate is None:
        return Cell("")
    if estimate.mean is None:
        return Cell("n/a")
    details = ["[{:z.{d}f}, {:z.{d}f}]".format(*estimate.interval, d=digits)] if estimate.interval else []
    details += [f"N = {estimate.n}"] if estimate.undefined else []
    return Cell(f"{estimate.mean:z.{digits}f}", " ".join(details), bold=estimate.mean == best)
