"""Unmasking a folder: images/, videos/, masks/, results.jsonl and a page of before and after."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from unmask.conventions import seed_of
from unmask.errors import UnmaskError
from unmask.io.files import find_media
from unmask.io.images import Photo, own_suffix, read_mask, write_photo, write_png
from unmask.io.results import Record
from unmask.jobs.folders import (
    LEFT_MASKED,
    NO_FACE,
    NO_MASK,
    OK,
    Clip,
    FolderJob,
    Summary,
    process_folder,
    refuse_inside,
)
from unmask.jobs.runs import RunOptions
from unmask.pipeline import NO_OUTLINE, TOO_SMALL, UNSURE, Request, Result, Unmasker
from unmask.reports.gallery import GALLERY_FILES, SAMPLE, write_gallery
from unmask.reports.previews import preview_result


def unmask_folder(
    unmasker: Unmasker,
    input: str | Path,
    output: str | Path,
    masks: str | Path | None = None,
    seed: int = 0,
    options: RunOptions | None = None,
    samples: int = 1,
    format: str = "png",
) -> Summary:
    """`masks` holds the user's own, under the photos' relative names with any suffix; or is one photo's one mask."""
    input, output, given = Path(input), Path(output), None
    if format not in ("png", "same"):
        raise UnmaskError(f"format must be png or same, not {format}")
    seed_of(seed, "")
    unmasker.check_samples(samples)
    if masks is not None:
        refuse_inside(Path(masks), output)
        given = {input.stem: Path(masks)} if input.is_file() and Path(masks).is_file() else _find_masks(Path(masks))

    def mask_of(name: str) -> list[Path]:
        if given is None:
            return []
        # A name keeps its suffix where two photos share a stem; their one mask then serves both.
        path = given.get(name) or given.get(name.rpartition(".")[0] if (input / name).is_file() else name)
        return [path] if path else []

    def own_mask(name: str) -> Path | None:
        if not (paths := mask_of(name)) and given is not None:
            raise UnmaskError(f"there is no mask named {name} in {masks}")
        return next(iter(paths), None)

    def load(name: str, photo: Photo) -> Request:
        path = own_mask(name)
        return Request(photo, read_mask(path) if path else None, seed_of(seed, name))

    def do_clip(clip: Clip) -> Record:
        from unmask.jobs.clips import unmask_clip  # photos need not wait for FFmpeg and SciPy to load

        return unmask_clip(unmasker, clip, output, own_mask(clip.name), seed_of(seed, clip.name), samples)

    def save(name: str, request: Request, result: Result) -> Record:
        suffix = own_suffix(result.photo) if format == "same" else ".png"
        result.save(output / "images" / f"{name}{suffix}")
        write_png(output / "masks" / f"{name}.png", result.mask)
        if result.others:
            for number, pixels in enumerate([result.photo.pixels, *result.others]):
                write_photo(output / "samples" / name / f"{number}{suffix}", replace(result.photo, pixels=pixels), True)
            write_png(output / "disagreement" / f"{name}.png", (result.disagreement * 4).clip(0, 255).astype(np.uint8))
        faces = [{**face.record(), "outcome": x} for face, x in zip(result.faces, result.outcomes, strict=True)]
        record = {**describe(result, unmasker.min_face), "image": f"images/{name}{suffix}", "faces": faces}
        record |= preview_result(output, name, request.photo, result)
        return record | ({"pixels": whose} if (whose := unmasker.inpainter.pixels) else {})

    def finish(_: Summary) -> None:
        write_gallery(output, SAMPLE)

    work = partial(unmasker.unmask, samples=samples)
    job = FolderJob("sample", load, work, save, (".png", ".jpg"), mask_of, finish, GALLERY_FILES, clip=do_clip)
    return process_folder(input, output, job, options or RunOptions())


def _find_masks(folder: Path) -> dict[str, Path]:
    pictures, clips = find_media(folder)
    if not (pictures or clips):
        raise UnmaskError(f"there are no pictures in {folder}, hidden ones and outputs of unmask aside")
    return pictures | clips


def describe(result: Result, min_face: float) -> Record:
    """The `status` of a photo, and its `reason` where one applies."""
    why = {
        TOO_SMALL: f"under {min_face:g} px",
        NO_OUTLINE: "with a mask that could not be outlined",
        UNSURE: "with doubt about which way is up",
    }
    left = [f"{count} {reason}" for outcome, reason in why.items() if (count := result.outcomes.count(outcome))]
    if left:
        return {"status": OK if result.mask.any() else LEFT_MASKED, "reason": f"faces left masked: {', '.join(left)}"}
    if result.mask.any():
        return {"status": OK}
    if result.faces:
        return {"status": NO_MASK, "reason": "there is no mask to remove"}
    return {"status": NO_FACE, "reason": "no face was found"}
