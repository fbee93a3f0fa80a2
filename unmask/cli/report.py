"""`unmask report`."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from unmask.errors import UnmaskError
from unmask.evaluation.summary import Summary
from unmask.files import claim_output
from unmask.parallel import Shards
from unmask.reporting import ReportOptions, locate_folders, report_folders
from unmask.reports.document import Cell
from unmask.reports.markdown import table_to_markdown
from unmask.reports.quality import main_tables, missing_metrics

_PROBLEMS_SHOWN = 20


def run(cfg: DictConfig) -> int:
    if not cfg.pred:
        raise UnmaskError("pred= must be given")
    shards = Shards()
    output = shards.on_main(lambda: claim_output(Path(cfg.output), cfg.overwrite))
    options = ReportOptions(
        metrics=_names(cfg.metrics),
        groups=_path(cfg.groups),
        by=_names(cfg.by),
        examples=cfg.examples,
        weights_dir=_path(cfg.weights_dir),
        niqe_face_path=_path(cfg.niqe_face_path),
        device=cfg.device,
    )
    folders = locate_folders(
        [Path(folder) for folder in _names(cfg.pred) or []],
        _path(cfg.truth),
        _path(cfg.masks),
        _path(cfg.masked),
        [Path(folder) for folder in _names(cfg.pred_masks) or []],
        _path(cfg.real),
        cfg.baselines,
    )
    summary = report_folders(folders, output, options)
    if shards.is_main:
        _print(summary, output)
    return 1 if summary.problems else 0


def _print(summary: Summary, output: Path) -> None:
    for table in main_tables(summary):
        means = replace(table, rows=[[Cell(cell.text) for cell in row] for row in table.rows])
        print(f"{table.title}, N = {summary.n:,}\n{table_to_markdown(means)}\n")
    for labels, reason in missing_metrics(summary):
        print(f"missing {labels}: {reason}", file=sys.stderr)
    for problem in summary.problems[:_PROBLEMS_SHOWN]:
        print(f"left out {problem.name}: {problem.reason}", file=sys.stderr)
    if len(summary.problems) > _PROBLEMS_SHOWN:
        print(f"and {len(summary.problems) - _PROBLEMS_SHOWN:,} more, named in the report", file=sys.stderr)
    print(f"Report: {output / 'report.html'}")


def _path(value: str | None) -> Path | None:
    return None if value is None else Path(value)


def _names(value: Any) -> list[str] | None:
    """One name stands for a list of one."""
    if value is None:
        return None
    return [str(value)] if isinstance(value, str | int | float) else [str(item) for item in value]
