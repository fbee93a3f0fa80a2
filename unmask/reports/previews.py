"""The small pictures that index.html shows of a photo: the whole of it, and each face close up."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from unmask.conventions import BLANK, Pixels
from unmask.io.files import atomic_write
from unmask.io.images import Photo, encode_thumbnail
from unmask.io.results import Record
from unmask.pipeline import Result

PREVIEW_SIDE = 320
TILE_SIDES = (64, 192)  # the least and the most; the browser enlarges small faces
LARGEST_JPEG = 65_500
MOST_DRAWS = 8  # that are shown close up
MARGIN = 1.5  # a close-up's side over the face's, which takes in the ears and the chin


def preview_result(output: Path, name: str, photo: Photo, result: Result) -> Record:
    """`write_previews` for `unmask sample`: before, and after or else each draw and their disagreement."""
    views = {"before": photo, "after": result.photo}
    if result.others:
        draws = [result.photo.pixels, *result.others][:MOST_DRAWS]
        views = {"before": photo} | {f"draw {n}": replace(result.photo, pixels=x) for n, x in enumerate(draws)}
        heat = cv2.applyColorMap(cv2.convertScaleAbs(result.disagreement, alpha=8), cv2.COLORMAP_INFERNO)
        views["disagreement"] = Photo(cv2.cvtColor(heat, cv2.COLOR_BGR2RGB))
    return write_previews(output, name, views, [face.box for face in result.faces], bool(result.mask.any()))


def write_previews(
    output: Path,
    name: str,
    views: Mapping[str, Photo],
    boxes: Sequence[ArrayLike],
    generated: bool = False,
    whole: bool = True,
) -> Record:
    """Write closeups/REL.jpg and, if `whole`, the first two views as previews/REL.jpg. Gives their part of the record.

    The close-ups are one sheet, with a row for each box and a column for each view, so that a crowd is still one file.
    """
    photos, squares = list(views.values()), [square_around(box) for box in boxes]
    if whole:
        _write(output / "previews" / f"{name}.jpg", np.hstack([*map(_shrink, photos[:2])]), photos[0], generated)
    if squares:
        side = min(int(np.clip(max(x[2] for x in squares), *TILE_SIDES)), LARGEST_JPEG // len(squares))
        sheet = np.vstack([np.hstack([close_up(photo, square, side) for photo in photos]) for square in squares])
        _write(output / "closeups" / f"{name}.jpg", sheet, photos[0], generated)
    return {"views": list(views)}


def square_around(box: ArrayLike) -> tuple[int, int, int]:
    """The left, top and side of a face's close-up."""
    low, high = np.reshape(box, (2, 2))
    side = max(1, round(MARGIN * (high - low).max()))
    left, top = ((low + high - side) / 2).round().astype(int).tolist()
    return left, top, side


def close_up(photo: Photo, square: tuple[int, int, int], side: int) -> Pixels:
    """A square of the photo, `side` pixels wide; grey where it reaches past the edge."""
    left, top, width = square
    scale, tile = side / width, np.full((side, side, 3), BLANK, np.uint8)
    low, high = np.clip([(left, top), (left + width, top + width)], 0, photo.pixels.shape[1::-1])
    (x0, y0), (x1, y1) = ((np.array([low, high]) - (left, top)) * scale).round().astype(int)
    if x0 < x1 and y0 < y1:
        tile[y0:y1, x0:x1] = _resize(photo, np.s_[low[1] : high[1], low[0] : high[0]], (x1 - x0, y1 - y0))
    return tile


def _shrink(photo: Photo) -> Pixels:
    scale = min(1, PREVIEW_SIDE / max(photo.pixels.shape))
    return _resize(photo, np.s_[:, :], [max(1, round(side * scale)) for side in photo.pixels.shape[1::-1]])


def _resize(photo: Photo, region: tuple[slice, slice], size: Sequence[int]) -> Pixels:
    """Of the region's visible pixels."""
    scale = size[0] / photo.pixels[region].shape[1]
    step = max(1, int(0.25 / scale))  # skipping first keeps a 50-megapixel photo cheap
    alpha = None if photo.alpha is None else photo.alpha[region][::step, ::step]
    pixels = Photo(photo.pixels[region][::step, ::step], alpha).visible_pixels
    # Averaging over areas is slow, and matters only from about half size.
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 0.6 else cv2.INTER_LINEAR)


def _write(path: Path, pixels: Pixels, source: Photo, generated: bool) -> None:
    with atomic_write(path) as temporary:
        temporary.write_bytes(encode_thumbnail(Photo(pixels, icc_profile=source.rgb_profile), LARGEST_JPEG, generated))
