"""Making pairs from a folder of bare faces: clean/, masked/, masks/, results.jsonl and index.html."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from data_synth import head_turn
from unmask.conventions import Mask, Pixels, seed_of
from unmask.devices import Runtime, half_the_cores
from unmask.faces.detector import Detector
from unmask.faces.face import WITH_MASK, WITHOUT_MASK, WORN_WRONGLY, main_face
from unmask.faces.finder import FaceAnalyser, Survey
from unmask.io.images import Photo, write_png
from unmask.io.results import Record
from unmask.jobs.folders import NO_FACE, OK, Clip, FolderJob, Summary, checksum, process_folder, refuse_inside
from unmask.jobs.runs import RunOptions
from unmask.jobs.wardrobe import Wardrobe
from unmask.reports.gallery import GALLERY_FILES, SYNTH, write_gallery
from unmask.reports.previews import write_previews

MIN_FACE = 28
DRAWING = 2  # raised whenever the same seed comes to draw other masks


@dataclass(frozen=True)
class Pair:
    masked: Pixels
    mask: Mask
    faces: list[Record]  # those that were given a mask, the main one first


def draw_masks(pixels: Pixels, survey: Survey, seed: int, wardrobe: Wardrobe) -> Pair:
    """A mask on every bare face of one photo."""
    upright = [(face, x) for face, x in survey if x and x.is_upright]
    bare = [(face, x) for face, x in upright if (face.label == WITHOUT_MASK or x.bare_probability > 0.2)]
    if bare:
        main = main_face([face for face, _ in bare], pixels)
        bare.sort(key=lambda found: found[0] is not main)
    masked, mask, records = pixels.copy(), np.zeros(pixels.shape[:2], bool), []
    for number, (face, analysis) in reversed(list(enumerate(bare))):  # the main face's mask goes on top
        # Drawing within the face's surroundings keeps a crowd in a large photo from costing a copy each.
        region = replace(analysis.frame, side=2 * analysis.frame.side).region(pixels.shape)
        landmarks = analysis.landmarks - (region[1].start, region[0].start)
        drawn = wardrobe.draw(masked[region], landmarks, np.random.default_rng([seed, number]))
        masked[region] = drawn.pixels
        mask[region] |= drawn.hole
        worn = replace(face, label=WITH_MASK if drawn.wear == "proper" else WORN_WRONGLY, probabilities=None)
        records.append(
            {**worn.record(), "style": drawn.style, "wear": drawn.wear, "yaw": round(head_turn(landmarks), 1)}
        )
    return Pair(masked, mask, records[::-1])


def default_analyser(runtime: Runtime) -> FaceAnalyser:
    """That of `unmask synth`. Another would find other landmarks, and so draw other masks from the same seed."""
    return FaceAnalyser(Detector(runtime=runtime, smallest_face=MIN_FACE), runtime=runtime)


def synthesize_folder(
    input: str | Path,
    output: str | Path,
    seed: int = 0,
    wardrobe: Wardrobe | None = None,
    analyser: FaceAnalyser | None = None,
    options: RunOptions | None = None,
) -> Summary:
    seed_of(seed, "")
    wardrobe, options = wardrobe or Wardrobe.of(), options or RunOptions()
    finder, folder = analyser or default_analyser(Runtime()), Path(output)
    for path in wardrobe.files:
        refuse_inside(path, folder)
    if wardrobe.files:
        options = replace(
            options, settings={**(options.settings or {}), "checksum of the templates": checksum(wardrobe.files)}
        )

    def save(name: str, photo: Photo, survey: Survey) -> Record:
        pair = draw_masks(photo.pixels, survey, seed_of(seed, name), wardrobe)
        record, views = write_pair(name, photo, survey, pair), {"clean": photo}
        if record["status"] == OK:
            views["masked"] = replace(photo, pixels=pair.masked)
        boxes = [face["box"] for face in record["faces"]]
        return record | write_previews(folder, name, views, boxes, whole=len(boxes) != 1)  # a close-up shows a portrait

    def write_pair(name: str, photo: Photo, survey: Survey, pair: Pair) -> Record:
        if not pair.mask.any():
            faces = [face.record() for face, _ in survey]
            if any(analysis and not analysis.is_upright for _, analysis in survey):
                return {
                    "status": NO_FACE,
                    "reason": "a face was left, with doubt about which way is up",
                    "faces": faces,
                }
            if any(analysis for _, analysis in survey):
                return {"status": "already_masked", "reason": "every face already wears a mask", "faces": faces}
            return {"status": NO_FACE, "reason": f"no face of {MIN_FACE} px or more was found", "faces": faces}
        write_png(folder / "clean" / f"{name}.png", photo)
        write_png(folder / "masked" / f"{name}.png", replace(photo, pixels=pair.masked))
        write_png(folder / "masks" / f"{name}.png", pair.mask)
        return {"status": OK, "faces": pair.faces, "drawing": DRAWING}

    def work(photos: list[Photo]) -> list[Survey]:
        return finder.survey([photo.visible_pixels for photo in photos], MIN_FACE)

    def do_clip(clip: Clip) -> Record:
        from unmask.jobs.synth_clips import mask_clip  # photos need not wait for FFmpeg and SciPy to load

        return mask_clip(clip, folder, finder, MIN_FACE, wardrobe, seed_of(seed, clip.name)) | {"drawing": DRAWING}

    job = FolderJob("synth", lambda _, photo: photo, work, save, [".png", ".jpg"], clip=do_clip)
    job = replace(job, finish=lambda _: write_gallery(folder, SYNTH), finish_writes=GALLERY_FILES)
    job = replace(job, is_outdated=lambda record: record["status"] == OK and record.get("drawing") != DRAWING)
    # The networks are most of the work, so two batches go through them at once. Other detectors may not bear that.
    job = replace(job, workers=2 * (isinstance(finder.detector, Detector) and finder.runtime.device.type == "cpu"))
    with half_the_cores():
        return process_folder(Path(input), folder, job, options)
