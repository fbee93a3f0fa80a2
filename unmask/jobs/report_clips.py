"""What `unmask report` does for clips."""

from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from unmask.errors import UnmaskError
from unmask.evaluation.catalog import METRICS, Kind, read_metric_names
from unmask.evaluation.clips import FLICKER, QUICK_METRICS, Clips, ClipScores, score_clip
from unmask.evaluation.pairing import Problem
from unmask.evaluation.quality import choose_metrics
from unmask.evaluation.scorer import Scorer
from unmask.jobs.report import ReportOptions
from unmask.parallel import Shards
from unmask.reports.clips import ClipReport, write_clip_report

USUAL_METRICS = (FLICKER, "ssim", "lpips", *QUICK_METRICS)


def report_clips(
    clips: Clips, output: Path, options: ReportOptions | None = None, scored: Callable[[], None] = lambda: None
) -> ClipReport:
    """Score the clips and write the report in `output`. `scored` is called between the two."""
    options, shards = options or ReportOptions(), Shards()
    if not clips.names:
        first = clips.unmatched[0] if clips.unmatched else Problem("", "")
        raise UnmaskError(f"no clip has the same relative name in every folder: {first.name} is {first.reason}")
    asked = read_metric_names(USUAL_METRICS if options.metrics is None else options.metrics)
    usable, missing = choose_metrics(clips.folders, asked, are_clips=True)
    for name in [x for x in usable if METRICS[x].kind in (Kind.DISTRIBUTION, Kind.IDENTITY)]:
        usable.remove(name)
        missing[name] = "is scored on pictures only"
    missing = {} if options.metrics is None else missing
    crop = bool(options.crop and clips.folders.masks)
    quick, slow = (
        Scorer(names, options.weights_dir, options.niqe_face_path, options.device, crop)
        for names in ([x for x in usable if (x in QUICK_METRICS) == is_quick] for is_quick in (True, False))
    )
    mine: dict[str, ClipScores | Problem] = {}
    for name in shards.mine(clips.names):
        try:
            frames = tqdm(clips.read(name), name, unit="frame", disable=None, leave=False)
            mine[name] = score_clip(name, iter(frames), quick, slow, FLICKER in usable, len(mine) < options.examples)
        except UnmaskError as error:
            mine[name] = Problem(name, str(error))
    outcomes = [x for _, x in sorted(item for part in shards.gather(mine) for item in part.items())]
    results = [x for x in outcomes if isinstance(x, ClipScores)]
    problems = [x for x in outcomes if isinstance(x, Problem)]
    if not results:
        raise UnmaskError(f"no clip could be scored; the first: {problems[0].reason}")
    report = ClipReport(results, [*clips.unmatched, *problems], missing | slow.missing, crop)
    scored()
    shards.on_main(lambda: write_clip_report(output, report))
    return report
