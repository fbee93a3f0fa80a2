"""From bare faces and some methods to a report: draw masks, run and time each method, score the results."""

import os
import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from unmask.conventions import seed_of
from unmask.errors import UnmaskError
from unmask.evaluation.catalog import read_metric_names
from unmask.evaluation.cost import COST_CONVENTION
from unmask.evaluation.groups import read_csv_groups
from unmask.evaluation.pairing import Cases, Folders, Problem
from unmask.evaluation.quality import check_crop
from unmask.evaluation.summary import Summary
from unmask.faces.finder import FaceAnalyser
from unmask.inpainters import Inpainter
from unmask.io.files import find_images
from unmask.io.results import RESULTS, read_records
from unmask.jobs.folders import OK, checksum
from unmask.jobs.report import ReportOptions, report_folders
from unmask.jobs.runs import RunOptions
from unmask.jobs.synth import default_analyser, synthesize_folder
from unmask.jobs.timing import run_timed
from unmask.parallel import Shards
from unmask.pipeline import UNMASKED, Unmasker
from unmask.reports.document import count, pixels_note
from unmask.reports.figure import find_shown


@dataclass(frozen=True)
class Method:
    """Each is built when its turn comes, so that only one is in memory."""

    build: Callable[[], Inpainter]
    settings: str = ""  # a finished method is run again if these or its weights have changed


@dataclass(frozen=True)
class Comparison:
    """conf/report.yaml describes the keys of the same names."""

    faces: Path
    methods: Mapping[str, Method]
    masks: Path | None = None
    true_masks: bool = True
    seed: int = 0
    real: Path | None = None
    baselines: bool = True


def check_comparison(comparison: Comparison, options: ReportOptions) -> None:
    """Raise now what `compare_methods` would raise only after hours."""
    seed_of(comparison.seed, "")
    check_crop(options.crop, True, comparison.real)
    if comparison.masks and not comparison.true_masks:
        raise UnmaskError("with masks=, the faces stay bare, so true_masks=false would leave no mask to find")
    names = Cases(Folders({}, comparison.faces, comparison.masks)).names
    read_csv_groups(options.groups, names, options.by)
    find_shown(options.show or [], names)
    if options.metrics is not None:
        read_metric_names(options.metrics)
    if comparison.real:
        find_images(comparison.real)
    if options.niqe_face_path and not options.niqe_face_path.exists():
        raise UnmaskError(f"there is no file {options.niqe_face_path}")
    for method in comparison.methods.values():
        method.build()


def compare_methods(
    comparison: Comparison, output: Path, analyser: FaceAnalyser, options: ReportOptions, resume: bool = False
) -> Summary:
    """Leaves the pairs in `output/pairs` and each method's results in `output/methods/NAME`.

    The caller has claimed `output`.
    """
    shards, seed = Shards(), comparison.seed
    pairs, left_out = _make_pairs(comparison, output / "pairs", analyser, resume)
    source = pairs.masked or comparison.faces
    inputs = [output / "pairs" / RESULTS] if pairs.masked else _files_in(pairs.truth, pairs.masks)
    inputs_sum = shards.on_main(lambda: checksum(inputs))

    folders = {name: output / "methods" / _folder_name(name) for name in comparison.methods}
    masks, timed, pixels, trained_against = pairs.masks if comparison.true_masks else None, {}, {}, {}
    for name, method in comparison.methods.items():
        unmasker = Unmasker(method.build(), analyser)
        ran_on = {"inputs": inputs_sum, "settings": method.settings, "weights_sum": unmasker.weights_sum}
        timed[name] = run_timed(unmasker, source, masks, folders[name], seed, ran_on)
        pixels[name], trained_against[name] = unmasker.inpainter.pixels, unmasker.inpainter.trained_against
        del unmasker

    face_count = _count_faces(output / "pairs" if pairs.masked else next(iter(folders.values())))
    results = {name: folder / "images" for name, folder in folders.items()}
    predicted = {} if comparison.true_masks else {name: folder / "masks" for name, folder in folders.items()}
    notes = {
        "Masks": (f"Those in {comparison.masks}. " if comparison.masks else f"Drawn by unmask synth with seed {seed}. ")
        + ("The methods were given the true masks." if comparison.true_masks else "The methods predicted the masks.")
        + " Each made one draw.",
        "Time": "Files in to files out, finding faces included and loading the method not, over "
        f"{count(face_count, 'face')}, in {count(shards.world, 'process', 'processes')} on {analyser.runtime.device}.",
    } | pixels_note(pixels)
    facts = replace(
        options.facts,
        seconds_per_face={name: run.seconds / face_count for name, run in timed.items()},
        costs={name: run.cost for name, run in timed.items() if run.cost},
        trained_against=trained_against,
    )
    notes |= {"Cost": COST_CONVENTION} if facts.costs else {}
    options = replace(options, facts=facts, notes=notes | options.notes, left_out=left_out)
    return report_folders(replace(pairs, methods=results, pred_masks=predicted), output, options)


def _make_pairs(
    comparison: Comparison, pairs: Path, analyser: FaceAnalyser, resume: bool
) -> tuple[Folders, list[Problem]]:
    """The folders that every method shares, and the photos that got no mask."""
    shared = Folders({}, comparison.faces, comparison.masks, real=comparison.real, baselines=comparison.baselines)
    if comparison.masks:
        return shared, []
    drawing, finder = RunOptions(overwrite=True, resume=resume, videos=False), default_analyser(analyser.runtime)
    synthesize_folder(comparison.faces, pairs, comparison.seed, analyser=finder, options=drawing)
    return replace(shared, truth=pairs / "clean", masks=pairs / "masks", masked=pairs / "masked"), _account_for(pairs)


def _files_in(*folders: Path | None) -> list[Path]:
    return [path for folder in folders if folder for path in find_images(folder).values()]


def _folder_name(row: str) -> str:
    """One part of a path, on any disk. A name that had to change gets a checksum, so that no two share a folder."""
    safe = re.sub(r"[^\w=+,. -]|^[. ]|[. ]$", "_", row)[:50]
    return row if safe == row else f"{safe}-{zlib.crc32(os.fsencode(row)):08x}"


def _count_faces(folder: Path) -> int:
    """Those that `synth` masked, or that lay in a given hole; a hole with no face found in it counts as one."""
    records = [record for record in read_records(folder / RESULTS) if record["status"] == OK]
    return max(1, sum(max(1, sum(x.get("outcome", UNMASKED) == UNMASKED for x in r["faces"])) for r in records))


def _account_for(pairs: Path) -> list[Problem]:
    """The photos that got no mask."""
    records = list(read_records(pairs / RESULTS))
    masked = [record for record in records if record["status"] == OK]
    left_out = [Problem(record["name"], record["reason"]) for record in records if record["status"] != OK]
    if not masked:
        raise UnmaskError(f"no photo could be given a mask; {left_out[0].name}: {left_out[0].reason}")
    if len(find_images(pairs / "clean")) > len(masked):
        raise UnmaskError(f"{pairs / 'clean'} holds pictures that this run did not make; name a new output")
    return left_out
