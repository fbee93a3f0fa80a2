"""`unmask report`."""

import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from unmask.cli.building import build, build_analyser, claim_run, optional_names, optional_path
from unmask.cli.rows import method_rows, named
from unmask.errors import UnmaskError
from unmask.evaluation.catalog import read_metric_names
from unmask.evaluation.clips import FLICKER, Clips
from unmask.evaluation.pairing import Folders
from unmask.evaluation.summary import MethodFacts, Summary
from unmask.io.results import RESULTS
from unmask.jobs.folders import refuse_inside
from unmask.jobs.report import ReportOptions, locate_folders, report_folders
from unmask.jobs.runs import SETTINGS
from unmask.parallel import Shards
from unmask.reports.clips import PER_CLIP
from unmask.reports.document import Cell
from unmask.reports.figure import FIGURE_FILES
from unmask.reports.markdown import table_to_markdown
from unmask.reports.quality import PAPER_TABLE, main_tables, missing_metrics
from unmask.reports.writers import PER_IMAGE, REPORT_FILES

_WRITES = (*REPORT_FILES, PER_IMAGE, PAPER_TABLE, *FIGURE_FILES)
_SCORING_KEYS = ("crop", "show", "recognizer")  # which may change on resuming, since the scoring is done again
_PROBLEMS_SHOWN = 20


def run(cfg: DictConfig) -> int:
    from_faces, from_results = (cfg.faces, cfg.methods), (cfg.pred, cfg.truth, cfg.masked, cfg.pred_masks)
    if not (cfg.pred or all(from_faces)) or (any(from_faces) and any(from_results)):
        raise UnmaskError("give either pred= (with truth= and masks= if you have them), or faces= and methods=")
    options = ReportOptions(
        metrics=optional_names(cfg.metrics),
        groups=optional_path(cfg.groups),
        by=optional_names(cfg.by),
        examples=cfg.examples,
        weights_dir=optional_path(cfg.weights_dir),
        niqe_face_path=optional_path(cfg.niqe_face_path),
        device=cfg.device,
        crop=cfg.crop,
        show=optional_names(cfg.show),
        recognizer=build(cfg.recognizer, device=cfg.device) if _scores_identity(cfg) else None,
    )
    if cfg.pred and (clips := Clips(_locate(cfg))).is_wanted:
        return _score_clips(cfg, options, clips)
    summary = _compare(cfg, options) if cfg.faces else _score(cfg, options)
    if Shards().is_main:
        _print(summary, Path(cfg.output))
    return 1 if summary.problems else 0


def _scores_identity(cfg: DictConfig) -> bool:
    is_asked = cfg.metrics is None or "identity" in read_metric_names(optional_names(cfg.metrics) or [])
    return is_asked and bool(cfg.truth or cfg.faces)


def _locate(cfg: DictConfig) -> Folders:
    truth, masks, masked, real = map(optional_path, (cfg.truth, cfg.masks, cfg.masked, cfg.real))
    return locate_folders(_folders(cfg.pred), truth, masks, masked, _folders(cfg.pred_masks), real, cfg.baselines)


def _folders(value: Any) -> list[Path] | dict[str, Path]:
    items = named(value)
    return {name: Path(folder) for name, folder in items if name} or [Path(folder) for _, folder in items]


def _score(cfg: DictConfig, options: ReportOptions) -> Summary:
    folders = _locate(cfg)
    with claim_run(cfg, "report", _WRITES, may_change=_SCORING_KEYS) as claimed:
        return report_folders(folders, Path(cfg.output), options, partial(claimed.start, _read(folders)))


def _score_clips(cfg: DictConfig, options: ReportOptions, clips: Clips) -> int:
    """Where the folders hold pictures too, theirs is the main report."""
    from unmask.jobs.report_clips import report_clips

    output, has_problems = Path(cfg.output), False
    with claim_run(cfg, "report", (*_WRITES, PER_CLIP), may_change=_SCORING_KEYS) as claimed:
        start = cache(partial(claimed.start, _read(clips.folders)))
        if clips.has_pictures and options.metrics != [FLICKER]:
            summary = report_folders(_locate(cfg), output, options, start)
            Shards().on_main(partial(_print, summary, output))
            output, has_problems = output / "clips", bool(summary.problems)
        report = report_clips(clips, output, options, start)
    if Shards().is_main:
        print(f"Clips, N = {len(report.clips):,}\n{table_to_markdown(report.table)}\n")
        for name, reason in report.absent[:_PROBLEMS_SHOWN]:
            print(f"{name}: {reason}", file=sys.stderr)
        print(f"Report on clips: {output / 'report.html'}")
    return int(has_problems or bool(report.problems))


def _read(folders: Folders) -> list[Path]:
    others = filter(None, (folders.truth, folders.masks, folders.masked, folders.real))
    return [*folders.methods.values(), *folders.pred_masks.values(), *others]


def _compare(cfg: DictConfig, options: ReportOptions) -> Summary:
    """Each method runs as `unmask sample method=NAME` would."""
    from unmask.jobs.compare import Comparison, Method, check_comparison, compare_methods

    output, masks, real, rows = Path(cfg.output), optional_path(cfg.masks), optional_path(cfg.real), method_rows(cfg)
    methods = {
        name: Method(partial(instantiate, row.config.method), OmegaConf.to_yaml(row.config.method, resolve=True))
        for name, row in rows.items()
    }
    comparison = Comparison(Path(cfg.faces), methods, masks, cfg.true_masks, cfg.seed, real, cfg.baselines)
    runs = {name: row.run for name, row in rows.items() if row.run}
    minutes = {name: row.training_minutes for name, row in rows.items() if row.training_minutes is not None}
    options = replace(
        options,
        facts=MethodFacts(training_minutes=minutes),
        notes={"Runs": "; ".join(f"{name} is {run}" for name, run in runs.items()) + "."} if runs else {},
    )
    for folder in filter(None, (comparison.faces, masks)):
        refuse_inside(folder, output)
    check_comparison(comparison, options)
    analyser = build_analyser(next(iter(rows.values())).config)
    writes = [*_WRITES, *(f"{part}/{name}" for part in ("pairs", "methods/*") for name in (SETTINGS, RESULTS))]
    timed_on = {"device": analyser.runtime.device.type}
    with claim_run(cfg, "report", writes, timed_on, _SCORING_KEYS) as claimed:
        claimed.start(filter(None, (real, options.groups)))
        return compare_methods(comparison, output, analyser, options, claimed.resuming)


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
    for_paper = [name for name in (PAPER_TABLE, *FIGURE_FILES) if (output / name).exists()]
    print(f"Report: {output / 'report.html'}\nBeside it, for a paper: {', '.join(for_paper)}")
