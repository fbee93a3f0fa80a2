"""The layout of the report on clips."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from unmask.conventions import DISCLAIMER
from unmask.evaluation.catalog import HOLE, METRICS, NOT_METHODS, label_of, metric_of
from unmask.evaluation.clips import QUICK_METRICS, SLOW_STEP, ClipScores
from unmask.evaluation.pairing import Problem
from unmask.evaluation.statistics import MIN_FOR_INTERVAL, Estimate, estimate
from unmask.io.images import encode_thumbnail
from unmask.reports.document import Document, Facts, Gallery, Section, Table, Tile
from unmask.reports.tables import Column, estimate_rows
from unmask.reports.writers import write_csv, write_document, write_json

PER_CLIP = "per_clip.csv"


@dataclass(frozen=True)
class ClipReport:
    clips: list[ClipScores]
    problems: list[Problem]
    missing: dict[str, str]
    crop: bool

    @property
    def absent(self) -> list[tuple[str, str]]:
        missing = [(f"Missing {METRICS[name].label}", why) for name, why in self.missing.items()]
        return missing + [(f"Left out {problem.name}", problem.reason) for problem in self.problems]

    @property
    def keys(self) -> list[str]:
        found = {key for row in self.clips[0].scores.values() for key in row}
        return [key for name in METRICS for key in (name, HOLE + name) if key in found]

    @property
    def methods(self) -> dict[str, dict[str, Estimate]]:
        return {
            row: {key: estimate([x.scores[row][key] for x in self.clips], metric_of(key).median) for key in keys}
            for row, keys in self.clips[0].scores.items()
        }

    @property
    def table(self) -> Table:
        columns = [
            Column(key, label_of(key, self.crop), metric.digits, metric.higher_is_better, metric.ideal)
            for key in self.keys
            for metric in [metric_of(key)]
        ]
        header, rows = ["Method", *(column.heading for column in columns)], estimate_rows(self.methods, columns)
        return Table("Clips", header, rows, f"N = {len(self.clips):,} clips.")


def write_clip_report(folder: Path, report: ClipReport) -> None:
    quick = ", ".join(METRICS[name].label for name in QUICK_METRICS)
    conventions = {
        "Scoring": "Frames are matched by number and scored as decoded, in upright 8-bit RGB, with HDR tone-mapped; so "
        f"compression counts as error. Frames whose true mask is empty are passed over. Flicker, {quick} are scored "
        f"on every frame, the others on every {SLOW_STEP}th. Frames are averaged first, then clips.",
        "Intervals": f"95% percentile bootstrap over clips, given from N = {MIN_FOR_INTERVAL}.",
    } | {metric_of(key).label: metric_of(key).convention for key in report.keys}
    sections: list[Section] = [Facts("Not in this report", report.absent, is_warning=True)] * bool(report.absent)
    sections += [report.table, *_strips(report), Facts("Conventions", list(conventions.items()))]
    frames = sum(clip.frames for clip in report.clips)
    lead = f"N = {len(report.clips):,} clips, {frames:,} frames. The mouth is invented and does not follow the speech."
    write_document(folder, Document("Unmasking quality of clips", lead, sections))
    summary = {
        "n": len(report.clips),
        "frames": frames,
        "methods": {row: {key: asdict(x) for key, x in keys.items()} for row, keys in report.methods.items()},
        "problems": [asdict(problem) for problem in report.problems],
    }
    write_json(
        folder / "report.json",
        summary | {"missing": report.missing, "conventions": conventions, "disclaimer": DISCLAIMER},
    )
    lines = (
        [clip.name, row, clip.frames, *(scores.get(key, "") for key in report.keys)]
        for clip in report.clips
        for row, scores in clip.scores.items()
    )
    write_csv(folder / PER_CLIP, ["name", "method", "frames", *report.keys], lines)


def _strips(report: ClipReport) -> Iterator[Gallery]:
    for clip in (x for x in report.clips if x.strips):
        strips = [
            (row, [Tile(encode_thumbnail(x, generated=row not in NOT_METHODS), f"frame {n}") for n, x in numbered])
            for row, frames in clip.strips.items()
            for numbered in [enumerate(frames, clip.strip_end + 1 - len(frames))]
        ]
        yield Gallery(clip.name, strips, f"Consecutive frames, where {strips[0][0]} flickers most.")
