"""Real photos to the crops and model-labelled outlines that the segmenter trains on."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from unmask.annotations import LabelledPhoto
from unmask.conventions import Pixels
from unmask.errors import UnmaskError
from unmask.faces.face import WITH_MASK, WITHOUT_MASK, FaceFinder
from unmask.faces.frame import Frame
from unmask.io.images import read_pixels, write_png
from unmask.io.ownership import record
from unmask.training.teacher import BATCH, Outliner, snap_to_edges

CROP_SIZE = 160
MARGIN = 1.15  # of the segmenter's frame, to leave room for jitter
SMALLEST_FACE = {WITH_MASK: 32, None: 32}  # pixels; the rarer classes are kept from 20
UNFINISHED = "unfinished"  # an empty file, so that training does not take half a run for a whole one
log = logging.getLogger(__name__)


def _crops(photos: Sequence[Path | LabelledPhoto], find: FaceFinder) -> Iterator[tuple[str, Pixels, str | None]]:
    for number, photo in enumerate(tqdm(photos, "labelling", disable=None)):
        path = photo if isinstance(photo, Path) else photo.path
        try:
            pixels = read_pixels(path)
        except UnmaskError as error:
            log.warning("%s", error)
            continue
        faces = [replace(face, label=None) for face in find([pixels])[0]] if isinstance(photo, Path) else photo.faces()
        for index, face in enumerate(faces):
            if face.size >= SMALLEST_FACE.get(face.label, 20):
                frame = Frame.of_detection(face)
                crop = Frame(frame.centre, MARGIN * frame.side, frame.angle).crop(pixels, CROP_SIZE)
                yield f"{number}-{path.stem}-{index}", crop, face.label


def label_photos(
    photos: Sequence[Path | LabelledPhoto], find: FaceFinder, teacher: Outliner, output: Path
) -> Counter[str]:
    """Write the images/LABEL/NAME.png and masks/LABEL/NAME.png that are missing. Unsure faces are only counted."""
    done = {path.stem: path.parent.name for path in output.glob("masks/*/[!.]*.png")}
    counts, crops = Counter(done.values()), (crop for crop in _crops(photos, find) if crop[0] not in done)
    record(output / UNFINISHED).touch()
    while batch := list(islice(crops, BATCH)):
        for (name, crop, label), probability in zip(batch, teacher([crop for _, crop, _ in batch]), strict=True):
            # A bare face is taken only on its publisher's word: the teacher's misses would teach the same misses.
            mask = np.zeros(probability.shape, bool) if label == WITHOUT_MASK else snap_to_edges(crop, probability)
            label = "unsure" if mask is None else label or WITH_MASK
            counts[label] += 1
            if mask is not None:
                write_png(output / "images" / label / f"{name}.png", crop)
                write_png(output / "masks" / label / f"{name}.png", mask)
    (output / UNFINISHED).unlink()
    return counts
