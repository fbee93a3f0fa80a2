"""From bare faces and some methods to a report: draw masks, run and time each method, score the results."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from unmask.errors import UnmaskError
from unmask.evaluation.catalog import read_metric_names
from unmask.evaluation.groups import read_csv_groups
from unmask.evaluation.pairing import Folders, Problem
from unmask.evaluation.summary import Summary
from unmask.faces.finder import FaceAnalyser
from unmask.inpainters import Inpainter
from unmask.io.files import find_images
from unmask.io.ownership import remove
from unmask.io.results import RESULTS, read_records
from unmask.jobs.folders import OK, checksum
from unmask.jobs.report import ReportOptions, report_folders
from unmask.jobs.runs import RunOptions
from unmask.jobs.sample import unmask_folder
from unmask.jobs.synth import default_analyser, synthesize_folder
from unmask.parallel import Shards
from unmask.pipeline import Unmasker
from unmask.reports.document import pixels_note
from unmask.reports.writers import write_json

SECONDS = ".seconds.json"  # written once a method has finished


def check_comparison(
    faces: Path, methods: Mapping[str, Callable[[], Inpainter]], options: ReportOptions, real: Path | None
) -> None:
    """Raise now what `compare_methods` would raise only after hours."""
    read_csv_groups(options.groups, list(find_images(faces)), options.by)
    if options.metrics is not None:
        read_metric_names(options.metrics)
    if real:
        find_images(real)
    if options.niqe_face_path and not options.niqe_face_path.exists():
        raise UnmaskError(f"there is no file {options.niqe_face_path}")
    for build in methods.values():
        build()


def compare_methods(
    faces: Path,
    methods: Mapping[str, Callable[[], Inpainter]],
    output: Path,
    analyser: FaceAnalyser,
    options: ReportOptions,
    true_masks: bool = True,
    seed: int = 0,
    real: Path | None = None,
    baselines: bool = True,
    resume: bool = False,
) -> Summary:
    """Leaves the pairs in `output/pairs` and each method's results in `output/methods/NAME`.

    The caller has claimed `output`. Each method is built when its turn comes, so that only one is in memory.
    """
    pairs, shards = output / "pairs", Shards()
    before = shards.on_main(lambda: checksum([pairs / RESULTS]))
    drawing = RunOptions(overwrite=True, resume=resume)
    synthesize_folder(faces, pairs, seed, analyser=default_analyser(analyser.runtime), options=drawing)
    if shards.is_main and checksum([pairs / RESULTS]) != before:  # a photo has changed, so every method is out of date
        for stale in list(output.glob(f"methods/*/{SECONDS}")):
            remove(stale)
    face_count, left_out = _account_for(pairs)

    seconds, pixels = {}, {}
    for name, build in methods.items():
        timed = output / "methods" / name / SECONDS
        if not shards.on_main(timed.exists):  # a method that was cut short starts again, or its time would be wrong
            unmasker, masks = Unmasker(build(), analyser), pairs / "masks" if true_masks else None
            start = time.perf_counter()
            unmask_folder(unmasker, pairs / "masked", timed.parent, masks, seed, RunOptions(overwrite=True))
            shards.on_main(partial(write_json, timed, time.perf_counter() - start))
        seconds[name] = float(shards.on_main(timed.read_text)) / face_count
        pixels[name] = next((x["pixels"] for x in read_records(timed.with_name(RESULTS)) if "pixels" in x), None)

    results = {name: output / "methods" / name / "images" for name in methods}
    predicted = {} if true_masks else {name: images.with_name("masks") for name, images in results.items()}
    folders = Folders(results, pairs / "clean", pairs / "masks", pairs / "masked", predicted, real, baselines)
    notes = {
        "Masks": f"Drawn by unmask synth with seed {seed}. "
        + ("The methods were given the true masks." if true_masks else "The methods predicted the masks.")
        + " Each made one draw.",
        "Time": f"Files in to files out, finding faces included and loading the method not, over {face_count:,} "
        f"faces, in {shards.world} process(es) on {analyser.runtime.device}.",
    } | pixels_note(pixels)
    return report_folders(folders, output, replace(options, seconds_per_face=seconds, notes=notes, left_out=left_out))


def _account_for(pairs: Path) -> tuple[int, list[Problem]]:
    """How many faces got a mask, and the photos that got none."""
    records = list(read_records(pairs / RESULTS))
    masked = [record for record in records if record["status"] == OK]
    left_out = [Problem(record["name"], record["reason"]) for record in records if record["status"] != OK]
    if not masked:
        raise UnmaskError(f"no photo could be given a mask; {left_out[0].name}: {left_out[0].reason}")
    if len(find_images(pairs / "clean")) > len(masked):
        raise UnmaskError(f"{pairs / 'clean'} holds pictures that this run did not make; name a new output")
    return sum(len(record["faces"]) for record in masked), left_out
