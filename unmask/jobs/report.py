"""From folders of results to a finished report: what `unmask report` does, for use from Python."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from unmask.errors import UnmaskError
from unmask.evaluation.groups import Groups, read_csv_groups, read_synth_groups
from unmask.evaluation.pairing import Cases, Folders, Problem, name_methods
from unmask.evaluation.quality import choose_metrics, score_cases
from unmask.evaluation.summary import MethodFacts, Summary, summarise
from unmask.io.results import RESULTS
from unmask.parallel import Shards
from unmask.recognition.recognizers import Recognizer, dlib
from unmask.recognition.similarity import IdentitySimilarity
from unmask.reports.figure import evenly_spread, find_shown, write_figure
from unmask.reports.quality import write_quality_report


@dataclass(frozen=True)
class ReportOptions:
    """conf/report.yaml describes the keys of the same names. The last three are what an earlier step has to add."""

    metrics: Sequence[str] | None = None
    groups: Path | None = None
    by: Sequence[str] | None = None
    examples: int = 2
    weights_dir: Path | None = None
    niqe_face_path: Path | None = None
    device: str = "auto"
    crop: str | None = None
    show: Sequence[str] | None = None
    recognizer: Recognizer | None = None  # dlib's, unless given
    facts: MethodFacts = field(default_factory=MethodFacts)
    notes: dict[str, str] = field(default_factory=dict)
    left_out: Sequence[Problem] = ()


def locate_folders(
    pred: Sequence[Path] | Mapping[str, Path],
    truth: Path | None = None,
    masks: Path | None = None,
    masked: Path | None = None,
    pred_masks: Sequence[Path] | Mapping[str, Path] = (),
    real: Path | None = None,
    baselines: bool = True,
) -> Folders:
    """Name the methods, and look inside what `unmask sample` wrote and beside what `unmask synth` wrote."""
    methods = dict(pred) if isinstance(pred, Mapping) else name_methods(pred)
    if isinstance(pred_masks, Mapping):
        if unknown := [name for name in pred_masks if name not in methods]:
            raise UnmaskError(f"pred_masks= names {unknown[0]}, but the rows of pred= are {', '.join(methods)}")
    elif pred_masks and len(pred_masks) != len(pred):
        raise UnmaskError(f"pred= has {len(pred)} folders but pred_masks= has {len(pred_masks)}; give one for each")
    predicted = dict(pred_masks if isinstance(pred_masks, Mapping) else zip(methods, pred_masks, strict=False))
    for name, folder in methods.items():
        if (folder / RESULTS).is_file() and (folder / "images").is_dir():
            methods[name] = folder / "images"
            if not pred_masks and (folder / "masks").is_dir():
                predicted[name] = folder / "masks"
    if log := _synth_log(truth):
        masks, masked = masks or log.with_name("masks"), masked or log.with_name("masked")
    return Folders(methods, truth, masks, masked, predicted, real, baselines)


def report_folders(
    folders: Folders, output: Path, options: ReportOptions | None = None, scored: Callable[[], None] = lambda: None
) -> Summary:
    """Score `folders` and write the report's files in `output`. `scored` is called between the two."""
    options, cases, shards = options or ReportOptions(), Cases(folders), Shards()
    groups = _read_groups(cases, options)  # before the long part, so that a bad table or name costs nothing
    shown = find_shown(options.show or [], [*cases.names, *(x.name for x in (*cases.unmatched, *options.left_out))])
    identity = None
    if "identity" in choose_metrics(folders, options.metrics)[0]:
        identity = IdentitySimilarity(options.recognizer or dlib(options.device), options.device)
    quality = score_cases(
        cases, options.metrics, options.weights_dir, options.niqe_face_path, options.device, options.crop, identity
    )
    quality = replace(quality, problems=[*options.left_out, *quality.problems])
    summary = shards.on_main(lambda: summarise(quality, groups, options.facts, options.notes))
    scored()
    shards.on_main(lambda: write_quality_report(output, quality, summary, groups, options.examples))
    shown = evenly_spread(quality.names) if options.show is None and options.examples > 0 else shown
    if shown := [name for name in shown if name in quality.names]:  # the others are named among the problems
        shards.on_main(lambda: write_figure(output, quality, shown))
    return summary


def _read_groups(cases: Cases, options: ReportOptions) -> Groups:
    log = _synth_log(cases.folders.truth)
    groups = read_synth_groups(log) if log else {}
    return groups | read_csv_groups(options.groups, cases.names, options.by)


def _synth_log(truth: Path | None) -> Path | None:
    if truth is None or truth.name != "clean":
        return None
    is_whole = all(truth.with_name(name).exists() for name in (RESULTS, "masks", "masked"))
    return truth.with_name(RESULTS) if is_whole else None
