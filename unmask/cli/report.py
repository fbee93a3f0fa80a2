"""`unmask report`."""

from __future__ import annotations

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hydra.utils import instantiate
from omegaconf import DictConfig

from unmask.cli.jobs import compose_config
from unmask.errors import UnmaskError
from unmask.evaluation.catalog import read_metric_names
from unmask.evaluation.folders import Folders
from unmask.evaluation.summary import Summary
from unmask.files import claim_output
from unmask.parallel import Shards
from unmask.reporting import ReportOptions, locate_folders, report_folders
from unmask.reports.document import Cell
from unmask.reports.markdown import table_to_markdown
from unmask.reports.quality import main_tables, missing_metrics

_PROBLEMS_SHOWN = 20


def run(cfg: DictConfig) -> int:
    from_faces, from_results = (cfg.faces, cfg.methods), (cfg.pred, cfg.truth, cfg.masks, cfg.masked, cfg.pred_masks)
    if not (cfg.pred or all(from_faces)) or (any(from_faces) and any(from_results)):
        raise UnmaskError("give either pred= (with truth= and masks= if you have them), or faces= and methods=")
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
    summary = _compare(cfg, output, options) if cfg.faces else report_folders(_locate(cfg), output, options)
    if shards.is_main:
        _print(summary, output)
    return 1 if summary.problems else 0


def _locate(cfg: DictConfig) -> Folders:
    pred, pred_masks = ([Path(folder) for folder in _names(value) or []] for value in (cfg.pred, cfg.pred_masks))
    truth, masks, masked, real = map(_path, (cfg.truth, cfg.masks, cfg.masked, cfg.real))
    return locate_folders(pred, truth, masks, masked, pred_masks, real, cfg.baselines)


def _compare(cfg: DictConfig, output: Path, options: ReportOptions) -> Summary:
    """Each method runs as `unmask sample method=NAME` would."""
    from unmask.cli.building import build_analyser
    from unmask.comparison import compare_methods

    if options.metrics is not None:
        read_metric_names(options.metrics)  # a misspelling should not cost the whole run
    samples = {
        name: compose_config("sample", [f"method={name}", f"device='{cfg.device}'"], _path(cfg.config_dir))
        for name in _names(cfg.methods) or []
    }
    return compare_methods(
        Path(cfg.faces),
        {name: partial(instantiate, sample.method) for name, sample in samples.items()},
        output,
        build_analyser(next(iter(samples.values()))),
        options,
        true_masks=cfg.true_masks,
        seed=cfg.seed,
        real=_path(cfg.real),
        baselines=cfg.baselines,
        overwrite=cfg.overwrite,
    )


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
