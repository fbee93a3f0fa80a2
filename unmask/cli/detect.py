"""`unmask detect`."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import yaml
from omegaconf import DictConfig

from unmask.annotations import LabelledPhoto, held_out, read_labels
from unmask.cli.building import build_analyser, folder_options
from unmask.errors import UnmaskError
from unmask.io.files import CONFIG_DIR
from unmask.io.results import RESULTS, Record, read_records
from unmask.io.video import is_video
from unmask.jobs.detect import count_faces, detect_folder, detect_video
from unmask.jobs.folders import FAILED, Summary
from unmask.parallel import Shards
from unmask.reports.document import count
from unmask.reports.gallery import DETECT, summarise

_SCORING_KEYS = ("labels", "classes", "held_out")


def run(cfg: DictConfig) -> int:
    if not isinstance(cfg.threshold, int | float) or not 0 < cfg.threshold <= 1:
        raise UnmaskError(f"threshold= must be above 0 and at most 1, not {cfg.threshold}")
    if cfg.labels is None and (cfg.classes or cfg.held_out):
        raise UnmaskError("classes= and held_out= need labels=")
    if is_video(Path(cfg.input)):
        return _run_video(cfg)
    return _run_photos(cfg, cfg.threshold) if cfg.labels is None else _run_labelled(cfg)


def _run_video(cfg: DictConfig) -> int:
    if cfg.labels is not None:
        raise UnmaskError(f"labels= is for photos, but {cfg.input} is a video")
    find = build_analyser(cfg, threshold=cfg.threshold).find
    problem = detect_video(find, cfg.input, cfg.output, cfg.annotate, folder_options(cfg))
    frames = sum("frame" in record for record in read_records(Path(cfg.output, RESULTS)))
    counts = ", ".join(f"{n / frames:.2f} {label}" for label, n in _counts(cfg).items())
    print(f"{count(frames, 'frame')}. Faces in an average frame: {counts}. The results are in {cfg.output}")
    if problem:
        print(problem, file=sys.stderr)
    return int(problem is not None)


def _run_photos(cfg: DictConfig, lowest_score: float, report: Callable[[Summary], None] | None = None) -> int:
    options = folder_options(cfg)
    # Other labels need no new detections, so they may change on resuming.
    settings = {key: value for key, value in (options.settings or {}).items() if key not in _SCORING_KEYS}
    options = replace(options, settings=settings | {"whether labels= is given": cfg.labels is not None})
    find = build_analyser(cfg, threshold=lowest_score).find
    summary = detect_folder(find, cfg.input, cfg.output, cfg.threshold, cfg.annotate, options, report)
    if Shards().is_main:
        counts = ", ".join(f"{n:,} {label}" for label, n in _counts(cfg).items())
        print(f"Faces: {counts}. The results are in {cfg.output}\n{summarise(Path(cfg.output), DETECT)}")
    return summary.exit_status


def _run_labelled(cfg: DictConfig) -> int:
    # torchmetrics and matplotlib take seconds to load.
    from unmask.evaluation.average_precision import LOWEST_SCORE, score_detections
    from unmask.reports.detector_scores import Setup, accuracy_table, write_detection_report
    from unmask.reports.markdown import table_to_markdown

    labelled, photos = _labelled_photos(cfg)  # before the long part, so that a bad label costs nothing
    output = Path(cfg.output)

    def report(_: Summary) -> None:
        records = {record["name"]: record for record in read_records(output / RESULTS)}
        found = [records[photo.name]["faces"] + records[photo.name].get("weak_faces", []) for photo in photos]
        scores = score_detections(photos, found, cfg.threshold)
        failures = {record["input"]: record["reason"] for record in records.values() if record["status"] == FAILED}
        unlabelled = [x["input"] for name, x in records.items() if name not in labelled and x["status"] != FAILED]
        examples = _examples(photos, records, output) if cfg.annotate else []
        write_detection_report(output, scores, failures, Setup(_detector_name(cfg), cfg.held_out, unlabelled, examples))
        print(f"Scored {count(scores.photos, 'photo')}:\n{table_to_markdown(accuracy_table(scores))}\n")
        print(f"Report: {output / 'report.html'}")

    return _run_photos(cfg, min(LOWEST_SCORE, cfg.threshold), report)


def _detector_name(cfg: DictConfig) -> str:
    """As in "own (threshold=0.5, smallest_face=12)"; one from outside the project goes by its class."""
    given = {str(key): value for key, value in cfg.detector.items() if value is not None}
    ours = {path.stem: yaml.safe_load(path.read_bytes()) for path in (CONFIG_DIR / "detector").glob("*.yaml")}
    names = [name for name, x in ours.items() if all(x.get(key) == given.get(key) for key in ("_target_", "kind"))]
    target = given.pop("_target_")
    return f"{names[0] if names else target} ({', '.join(f'{key}={value}' for key, value in given.items())})"


def _examples(photos: list[LabelledPhoto], records: dict[str, Record], output: Path) -> list[tuple[str, Path]]:
    """Chosen by their labels alone, so that the detector's luck plays no part."""
    usable = sorted(
        (x for x in photos if x.labels and records[x.name]["status"] != FAILED), key=lambda x: len(x.labels)
    )
    chosen = {x.name: x for x in (usable[0], usable[len(usable) // 2], usable[-1])} if usable else {}
    return [
        (
            f"{records[name]['input']}: {len(photo.labels)} labelled, {len(records[name]['faces'])} found",
            output / "images" / f"{name}.jpg",
        )
        for name, photo in chosen.items()
    ]


def _labelled_photos(cfg: DictConfig) -> tuple[set[str], list[LabelledPhoto]]:
    """The names of all that have labels, and those that are to be scored."""
    if not isinstance(cfg.classes, DictConfig | None):
        raise UnmaskError("classes= takes a mapping, such as classes='{mask: with_mask, hat: null}'")
    if Path(cfg.input).resolve() in Path(cfg.output).resolve().parents:
        raise UnmaskError(f"name an output= outside {cfg.input}, where annotated pictures would be taken for the set's")
    classes = {str(name): label for name, label in (cfg.classes or {}).items()}
    photos = read_labels(Path(cfg.input), Path(cfg.labels), classes, skip_unreadable=True)
    labelled, photos = {photo.name for photo in photos}, held_out(photos)[1] if cfg.held_out else photos
    if not any(photo.labels for photo in photos):
        raise UnmaskError(f"there is nothing to score: no {'held-out ' * cfg.held_out}photo has a labelled face")
    return labelled, photos


def _counts(cfg: DictConfig) -> dict[str, int]:
    return count_faces(face for record in read_records(Path(cfg.output, RESULTS)) for face in record["faces"])
