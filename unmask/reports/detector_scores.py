"""The layout of the detection report."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from unmask.evaluation.average_precision import (
    ANY_FACE,
    LOWEST_SCORE,
    MATCH_IOU,
    RECALLS,
    THRESHOLDS,
    ClassScores,
    DetectionScores,
)
from unmask.faces.face import LABELS
from unmask.io.images import encode_thumbnail, read_photo
from unmask.reports.document import Cell, Document, Facts, Gallery, Plot, Section, Table, Tile, count
from unmask.reports.plots import curves
from unmask.reports.writers import write_document, write_json

_NAMES_SHOWN = 10
_CONVENTIONS = [
    ("AP", f"COCO's 101-point average precision, from torchmetrics, over every detection down to {LOWEST_SCORE}."),
    ("Ranking", "For a class, every face is ranked by its score times its probability of that class."),
    ("AP50-95", "The mean AP over IoU 0.50, 0.55, ... 0.95."),
    ("Counted", "Every labelled face, however small or marked difficult, with no cap on the faces in a photo."),
    ("Matching", f"Surest first, a detection takes the free face that it overlaps most, at IoU {MATCH_IOU} or more."),
]


@dataclass(frozen=True)
class Setup:
    """What was scored, and by what."""

    detector: str = "not stated"
    held_out: bool = False
    unlabelled: Sequence[str] = ()  # photos that were read but have no labels
    examples: Sequence[tuple[str, Path]] = ()  # a heading and an annotated picture


def write_detection_report(
    folder: Path, scores: DetectionScores, failures: Mapping[str, str], setup: Setup | None = None
) -> None:
    """report.html, .md, .tex and .json. `failures` gives the reason for each photo that is in none of the figures."""
    setup, left_out = setup or Setup(), list(failures.items())
    if setup.unlabelled:
        more = ", and more in report.json" * (len(setup.unlabelled) > _NAMES_SHOWN)
        names = ", ".join(setup.unlabelled[:_NAMES_SHOWN]) + more
        left_out.append((f"{count(len(setup.unlabelled), 'photo')} without labels", names))
    sections: list[Section] = [Facts("Photos left out", left_out, is_warning=True)] if left_out else []
    sections += [accuracy_table(scores), _confusion(scores), _sizes(scores), *_plots(scores), *_gallery(setup)]
    chosen = (
        "held_out=true: only the fifth of the labelled photos that training sets aside."
        if setup.held_out
        else "held_out=false: every labelled photo, so the figures flatter a detector that was trained on any of them."
    )
    lead = (
        f"{count(scores.photos, 'photo')} with {count(scores.face.labelled, 'labelled face')}. "
        f"Detector: {setup.detector}. {chosen}"
    )
    write_document(folder, Document("Face and mask detection", lead, [*sections, Facts("Conventions", _CONVENTIONS)]))
    axes = {"recalls": RECALLS.round(2).tolist(), "thresholds": THRESHOLDS.tolist()}
    stated = {"detector": setup.detector, "held_out": setup.held_out, "unlabelled": list(setup.unlabelled)}
    write_json(folder / "report.json", asdict(scores) | axes | stated | {"left_out": dict(failures)})


def _gallery(setup: Setup) -> list[Gallery]:
    strips = [(title, [Tile(encode_thumbnail(read_photo(path), 900), "")]) for title, path in setup.examples]
    caption = (
        "The photos with the fewest, the median and the most labelled faces. Boxes are what was found: blue with a "
        "mask, orange without, yellow worn wrongly. index.html has every photo."
    )
    return [Gallery("Examples", strips, caption, is_large=True)] if strips else []


def accuracy_table(scores: DetectionScores) -> Table:
    def row(name: str, of: ClassScores) -> list[Cell]:
        figures = map(_figure, (of.ap50, of.ap, of.precision, of.recall, of.f1))
        return [Cell(name), Cell(f"{of.labelled:,}"), *figures]

    mean = [Cell("mean of classes (mAP)"), Cell(""), _figure(scores.map50), _figure(scores.map), *[Cell("")] * 3]
    return Table(
        "Accuracy",
        ["Class", "Labelled", "AP50", "AP50-95", "Precision", "Recall", "F1"],
        [row(ANY_FACE, scores.face), *(row(*item) for item in scores.classes.items()), mean],
        f"Precision, recall and F1 are at the threshold {scores.threshold:g}. The first row ignores the class.",
    )


def _figure(value: float | None) -> Cell:
    return Cell("n/a" if value is None else f"{value:.3f}")


def _confusion(scores: DetectionScores) -> Table:
    rows = [
        [Cell(name), *(Cell(f"{n:,}", bold=i == j) for j, n in enumerate(counts))]
        for i, (name, counts) in enumerate(zip([*LABELS, "not a face"], scores.confusion, strict=True))
    ]
    rows[-1][-1] = Cell("")
    caption = f"Rows are the labels and columns what was found, at the threshold {scores.threshold:g}."
    return Table("Confusion matrix", ["Labelled as", *LABELS, "missed"], rows, caption)


def _sizes(scores: DetectionScores) -> Table:
    rows = [
        [Cell(name), Cell(f"{labelled:,}"), Cell(f"{found:,}"), _figure(found / labelled)]
        for name, (found, labelled) in scores.sizes.items()
        if labelled
    ]
    return Table("Recall by face size", ["Longer side", "Labelled", "Found", "Recall"], rows)


def _plots(scores: DetectionScores) -> list[Plot]:
    rows = {ANY_FACE: scores.face, **scores.classes}
    rows = {name: row for name, row in rows.items() if row.precision_curve}
    precision = curves({name: (RECALLS, row.precision_curve) for name, row in rows.items()}, "Recall", "Precision")
    f1 = curves({name: (THRESHOLDS, row.f1_curve) for name, row in rows.items()}, "Threshold", "F1")
    return [
        Plot("Precision against recall", precision, "The area under a curve is its AP50."),
        Plot("F1 against the threshold", f1, "A peak is the best threshold for these photos."),
    ]
