"""Unmasking a folder: images/, masks/, results.jsonl and a page of before and after."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from unmask.conventions import Pixels, seed_of
from unmask.errors import UnmaskError
from unmask.io.files import atomic_write, find_images
from unmask.io.images import Photo, encode_thumbnail, own_suffix, read_mask, write_photo, write_png
from unmask.io.results import RESULTS, Record, read_records
from unmask.jobs.folders import NO_FACE, OK, FolderJob, Summary, process_folder, refuse_inside
from unmask.jobs.runs import RunOptions
from unmask.pipeline import NO_OUTLINE, TOO_SMALL, UNSURE, Request, Result, Unmasker
from unmask.reports.gallery import write_gallery

NO_MASK, LEFT_MASKED = "no_mask", "left_masked"
GALLERY = "index.html"
PREVIEW_SIDE = 320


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
        given = {input.stem: Path(masks)} if input.is_file() and Path(masks).is_file() else find_images(Path(masks))

    def mask_of(name: str) -> list[Path]:
        if given is None:
            return []
        # A name keeps its suffix where two photos share a stem; their one mask then serves both.
        path = given.get(name) or given.get(name.rpartition(".")[0] if (input / name).is_file() else name)
        return [path] if path else []

    def load(name: str, photo: Photo) -> Request:
        if given is None:
            return Request(photo, None, seed_of(seed, name))
        if not (paths := mask_of(name)):
            raise UnmaskError(f"there is no mask named {name} in {masks}")
        return Request(photo, read_mask(paths[0]), seed_of(seed, name))

    def save(name: str, request: Request, result: Result) -> Record:
        suffix = own_suffix(result.photo) if format == "same" else ".png"
        result.save(output / "images" / f"{name}{suffix}")
        write_png(output / "masks" / f"{name}.png", result.mask)
        if result.others:
            for number, pixels in enumerate([result.photo.pixels, *result.others]):
                write_photo(output / "samples" / name / f"{number}{suffix}", replace(result.photo, pixels=pixels), True)
            write_png(output / "disagreement" / f"{name}.png", (result.disagreement * 4).clip(0, 255).astype(np.uint8))
        with atomic_write(output / "previews" / f"{name}.jpg") as temporary:
            pixels = np.hstack([_shrink(x.photo.visible_pixels) for x in (request, result)])
            pair = Photo(pixels, icc_profile=result.photo.rgb_profile)
            temporary.write_bytes(encode_thumbnail(pair, 2 * PREVIEW_SIDE, generated=bool(result.mask.any())))
        faces = [{**face.record(), "outcome": x} for face, x in zip(result.faces, result.outcomes, strict=True)]
        record = {**describe(result, unmasker.min_face), "image": f"images/{name}{suffix}", "faces": faces}
        return record | ({"pixels": whose} if (whose := unmasker.inpainter.pixels) else {})

    def finish(summary: Summary) -> None:
        write_gallery(output / GALLERY, read_records(output / RESULTS), str(summary))

    work = partial(unmasker.unmask, samples=samples)
    job = FolderJob("sample", load, work, save, (".png", ".jpg"), mask_of, finish, [GALLERY])
    return process_folder(input, output, job, options or RunOptions())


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


def _shrink(pixels: Pixels) -> Pixels:
    scale = min(1, PREVIEW_SIDE / max(pixels.shape))
    step = max(1, int(0.25 / scale))  # skipping first keeps a 50-megapixel preview cheap
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels[::step, ::step], size, interpolation=cv2.INTER_AREA)
