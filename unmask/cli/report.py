"""`unmask report`."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from hydra.utils import instantiate
from omegaconf import DictConfig

from unmask.cli.building import begin_run, build_analyser, optional_names, optional_path, sample_configs
from unmask.errors import UnmaskError
from unmask.evaluation.catalog import read_metric_names
from unmask.evaluation.pairing import Folders
from unmask.evaluation.summary import Summary
from unmask.jobs.report import ReportOptions, locate_folders, report_folders
from unmask.parallel import Shards
from unmask.reports.document import Cell
from unmask.reports.markdown import table_to_markdown
from unmask.reports.quality import main_tables, missing_metrics

_PROBLEMS_SHOWN = 20


def run(cfg: DictConfig) -> int:
    from_faces, from_results = (cfg.faces, cfg.methods), (cfg.pred, cfg.truth, cfg.masks, cfg.masked, cfg.pred_masks)
    if not (cfg.pred or all(from_faces)) or (any(from_faces) and any(from_results)):
        raise UnmaskError("give either pred= (with truth= and masks= if you have them), or faces= and methods=")
    shards, output, resuming = Shards(), Path(cfg.output), begin_run(cfg, "report")
    options = ReportOptions(
        metrics=optional_names(cfg.metrics),
        groups=optional_path(cfg.groups),
        by=optional_names(cfg.by),
        examples=cfg.examples,
        weights_dir=optional_path(cfg.weights_dir),
        niqe_face_path=optional_path(cfg.niqe_face_path),
        device=cfg.device,
    )
    summary = _compare(cfg, options, resuming) if cfg.faces else report_folders(_locate(cfg), output, options)
    if shards.is_main:
        _print(summary, output)
    return 1 if summary.problems else 0


def _locate(cfg: DictConfig) -> Folders:
    pred, pred_masks = (
        [Path(folder) for folder in optional_names(value) or []] for value in (cfg.pred, cfg.pred_masks)
    )
    truth, masks, masked, real = map(optional_path, (cfg.truth, cfg.masks, cfg.masked, cfg.real))
    return locate_folders(pred, truth, masks, masked, pred_masks, real, cfg.baselines)


def _compare(cfg: DictConfig, options: ReportOptions, resuming: bool) -> Summary:
    """Each method runs as `unmask sample method=NAME` would."""
    from unmask.jobs.compare import compare_methods

    if options.metrics is not None:
        read_metric_names(options.metrics)  # a misspelling should not cost the whole run
    samples = sample_configs(cfg)
    return compare_methods(
        Path(cfg.faces),
        {name: partial(instantiate, sample.method) for name, sample in samples.items()},
        Path(cfg.output),
        build_analyser(next(iter(samples.values()))),
        options,
        true_masks=cfg.true_masks,
        seed=cfg.seed,
        real=optional_path(cfg.real),
        baselines=cfg.baselines,
        overwrite=cfg.overwrite,
        resume=resuming,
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
