"""Everything a quality report states, as the plain data of report.json."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from platform import python_version
from statistics import fmean

from unmask.conventions import DISCLAIMER
from unmask.evaluation.catalog import FLAT_FILL, METRICS, TRUTH, Score, metric_of
from unmask.evaluation.cost import Cost
from unmask.evaluation.groups import Groups
from unmask.evaluation.pairing import Problem
from unmask.evaluation.quality import Quality
from unmask.evaluation.ranking import Best, best_of
from unmask.evaluation.realism import CROP_SIZE, LPIPS_CROP_SIZE
from unmask.evaluation.statistics import INTERVAL_CONVENTION, Estimate, estimate, paired_difference

Rows = dict[str, dict[str, Estimate]]
NO_GROUP = "(not given)"

_LIBRARIES = ("unmask", "torch", "torchmetrics", "torch-fidelity", "lpips", "piq", "timm", "numpy", "scipy", "pillow")


@dataclass(frozen=True)
class Group:
    n: int
    methods: Rows


@dataclass(frozen=True)
class Summary:
    """`differences` holds each row minus `reference`, picture by picture."""

    n: int
    methods: Rows
    reference: str
    differences: Rows
    best: dict[str, Best]
    recognizer: str | None
    flattered: list[str]  # the methods that were trained against it
    breakdown: dict[str, dict[str, Group]]
    seconds_per_face: dict[str, float]
    costs: dict[str, Cost]
    training_minutes: dict[str, float]
    crop: bool
    hole_share: float | None
    real_n: int
    problems: list[Problem]
    missing: dict[str, str]
    conventions: dict[str, str]
    weights: dict[str, str]
    versions: dict[str, str]
    folders: dict[str, str]
    disclaimer: str = DISCLAIMER

    def to_dict(self) -> dict[str, object]:
        return asdict(self)


@dataclass(frozen=True)
class MethodFacts:
    """What only the step that ran the methods can know, by row."""

    seconds_per_face: dict[str, float] = field(default_factory=dict)
    costs: dict[str, Cost] = field(default_factory=dict)
    training_minutes: dict[str, float] = field(default_factory=dict)
    trained_against: dict[str, Sequence[str]] = field(default_factory=dict)


def summarise(quality: Quality, groups: Groups, facts: MethodFacts, notes: dict[str, str]) -> Summary:
    """`notes` are conventions that only the caller knows, such as which masks the methods were given."""
    recognizer = quality.weights.get("identity")
    flattered = [name for name, recognizers in facts.trained_against.items() if recognizer in recognizers]
    folders = quality.cases.folders
    reference = next(iter(folders.methods))
    base = quality.scores[reference]
    differences = {
        row: {key: paired_difference(x, base[key], metric_of(key).median) for key, x in keys.items() if key in base}
        for row, keys in quality.scores.items()
        if row not in (reference, TRUTH)
    }
    named = {"truth": folders.truth, "masks": folders.masks, "masked": folders.masked, "real": folders.real}
    named |= {f"pred {name}": folder for name, folder in folders.methods.items()}
    return Summary(
        n=len(quality.names),
        methods=quality.estimates,
        reference=reference,
        differences=differences,
        best=_best(quality, flattered),
        recognizer=recognizer,
        flattered=flattered,
        breakdown={column: _break_down(quality, members) for column, members in groups.items()},
        seconds_per_face=facts.seconds_per_face,
        costs=facts.costs,
        training_minutes=facts.training_minutes,
        crop=quality.crop,
        hole_share=fmean(quality.hole_fractions) if quality.hole_fractions else None,
        real_n=quality.real_count,
        problems=quality.problems,
        missing=quality.missing,
        conventions=_conventions(quality) | notes,
        weights=quality.weights,
        versions={"python": python_version()} | {library: version(library) for library in _LIBRARIES},
        folders={role: str(folder) for role, folder in named.items() if folder},
    )


def _best(quality: Quality, flattered: list[str]) -> dict[str, Best]:
    by_key: dict[str, dict[str, list[Score]]] = {}
    for name in quality.cases.folders.methods:
        for key, scores in quality.scores[name].items():
            if not (key == "identity" and name in flattered):
                by_key.setdefault(key, {})[name] = scores
    return {key: best for key, scores in by_key.items() if (best := best_of(scores, metric_of(key)))}


def _break_down(quality: Quality, members: dict[str, str]) -> dict[str, Group]:
    indices: dict[str, list[int]] = {}
    for index, name in enumerate(quality.names):
        indices.setdefault(members.get(name, NO_GROUP), []).append(index)
    return {
        group: Group(
            len(chosen),
            {
                row: {key: estimate([x[i] for i in chosen], metric_of(key).median) for key, x in keys.items()}
                for row, keys in quality.scores.items()
            },
        )
        for group, chosen in sorted(indices.items())
    }


def _conventions(quality: Quality) -> dict[str, str]:
    folders = quality.cases.folders
    conventions = {
        "Scoring": "Upright 8-bit RGB at the files' own size, each picture scored alone in float32 or better "
        f"(on {quality.device}), then averaged. Every row is scored on the same pictures.",
        "Intervals": INTERVAL_CONVENTION,
    }
    if folders.masks:
        conventions["Hole"] = "The white of the masks given to this report, whichever masks each method used."
    if quality.crop:
        conventions["Crop"] = (
            "The square around the hole's bounding box: at its own size for PSNR, SSIM and MAE, and resized by area to "
            f"{LPIPS_CROP_SIZE} px for LPIPS and {CROP_SIZE} px for the rest. Not comparable with uncropped scores."
        )
    if FLAT_FILL in quality.estimates:
        conventions["Flat fill"] = "The hole filled with the mean colour outside it."
    if quality.real_count:
        against = "a separate folder of real faces" if folders.real else "the truth of the same pictures"
        conventions["Set distances"] = f"Against {against}, N = {quality.real_count:,}."
    used = {metric_of(key) for keys in quality.estimates.values() for key in keys}
    return conventions | {metric.label: metric.convention for metric in METRICS.values() if metric in used}
