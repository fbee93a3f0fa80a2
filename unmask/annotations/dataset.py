"""A folder of pictures and its label files, checked against each other."""

import logging
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unmask.annotations.coco import read_coco
from unmask.annotations.entry import Entry
from unmask.annotations.pictures import Pictures
from unmask.annotations.voc import read_voc
from unmask.annotations.yolo import read_yolo
from unmask.errors import UnmaskError
from unmask.faces.face import LABELS, Face
from unmask.io.images import read_pixels
from unmask.parallel import prefetch_map

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledPhoto:
    name: str  # as `find_images` names it
    path: Path
    boxes: NDArray[np.float64]  # (N, 4): x0, y0, x1, y1 in the upright photo
    labels: list[str]  # from LABELS

    def faces(self) -> list[Face]:
        return [replace(Face.upright(box), label=x) for box, x in zip(self.boxes, self.labels, strict=True)]


def read_labels(
    root: Path,
    labels: Path | None = None,
    classes: Mapping[str, str | None] | None = None,
    skip_unreadable: bool = False,
) -> list[LabelledPhoto]:
    """The labelled pictures under `root`. `labels` is a label file or a folder of them, by default `root`.

    `classes` maps a set's own class names to ours, or to None for boxes that are not faces.
    """
    pictures, meanings = Pictures(Path(root)), _meanings(classes or {})
    entries: dict[str, Entry] = {}
    for entry in _read_entries(Path(labels or root), pictures):
        name = pictures.name_of(entry)
        if name in entries:
            raise UnmaskError(
                f"{pictures.paths[name]} is labelled twice, in {entries[name].source} and {entry.source}; "
                "name one set of labels"
            )
        entries[name] = entry
    _settle_unlabelled(entries, pictures)

    def check(name: str) -> LabelledPhoto | None:
        try:
            size = np.array(read_pixels(pictures.paths[name]).shape[1::-1])
        except UnmaskError as error:
            if not skip_unreadable:
                raise
            log.warning("skipped: %s", error)
            return None
        return _checked(name, pictures.paths[name], size, entries[name], meanings)

    return list(filter(None, prefetch_map(check, [name for name in pictures.paths if name in entries])))


def held_out(photos: Sequence[LabelledPhoto], fraction: float = 0.2) -> tuple[list[LabelledPhoto], list[LabelledPhoto]]:
    """(kept, set aside). A photo's side depends on its file's stem alone, so it never changes as a set grows."""
    if not 0 <= fraction <= 1:
        raise UnmaskError(f"the held-out fraction must lie between 0 and 1, not {fraction}")
    sides: tuple[list[LabelledPhoto], list[LabelledPhoto]] = ([], [])
    for photo in photos:
        sides[zlib.crc32(photo.path.stem.encode(errors="surrogateescape")) < fraction * 2**32].append(photo)
    return sides


def _read_entries(labels: Path, pictures: Pictures) -> list[Entry]:
    """VOC if there is any, else COCO, else YOLO: sets of the first two kinds ship lists as .txt."""
    if not labels.exists():
        raise UnmaskError(f"there is no file or folder {labels}")

    def files(suffix: str) -> list[Path]:
        return [path for path in found if path.suffix.lower() == suffix and path.is_file()]

    data_yaml = labels if labels.is_file() and labels.suffix.lower() in (".yaml", ".yml") else None
    labels = labels.parent if data_yaml else labels
    visible = (path for path in labels.rglob("*") if "/." not in f"/{path.relative_to(labels).as_posix()}")
    found = [labels] if labels.is_file() else sorted(visible)
    entries = [] if data_yaml else read_voc(files(".xml")) or read_coco(files(".json"))
    entries = entries or read_yolo(files(".txt"), pictures.has, data_yaml)
    if not entries:
        raise UnmaskError(f"there are no Pascal VOC, COCO or YOLO labels in {labels}")
    return entries


def _settle_unlabelled(entries: dict[str, Entry], pictures: Pictures) -> None:
    """YOLO gives a picture without faces no file. Any other picture without labels is left out."""
    folders = {pictures.paths[name].parent for name, entry in entries.items() if entry.relative}
    for name, path in pictures.paths.items():
        if name not in entries and path.parent in folders:
            entries[name] = Entry(path, path.name, [], [], [])
    if left := [path for name, path in pictures.paths.items() if name not in entries]:
        log.warning("%d of %d pictures have no labels, such as %s", len(left), len(pictures.paths), left[0])


def _meanings(classes: Mapping[str, str | None]) -> dict[str, str | None]:
    for name, label in classes.items():
        if label is not None and label not in LABELS:
            raise UnmaskError(f"classes maps {name} to {label}; choose {', '.join(LABELS)} or null")
    return {label: label for label in LABELS} | {_spelling(str(name)): label for name, label in classes.items()}


def _spelling(name: str) -> str:
    """One spelling for "With Mask", "with-mask" and "with_mask"."""
    return re.sub(r"[\s-]+", "_", name.strip().casefold())


def _checked(name: str, path: Path, size: np.ndarray, entry: Entry, meanings: dict[str, str | None]) -> LabelledPhoto:
    if unknown := [given for given in entry.classes if _spelling(given) not in meanings]:
        raise UnmaskError(
            f"{entry.source} has the unknown class {unknown[0]!r}; map it to {', '.join(LABELS)} or null, "
            f"as in classes='{{{_spelling(unknown[0])}: {LABELS[0]}}}'"
        )
    labels = [meanings[_spelling(given)] for given in entry.classes]
    stated = np.array(entry.boxes, float).reshape(-1, 4)[[label is not None for label in labels]]
    boxes = (stated * np.tile(_scale(entry, size, path), 2)).clip(0, np.tile(size, 2))
    if (empty := (boxes[:, 2:] <= boxes[:, :2]).any(1)).any():
        corners = ", ".join(f"{value:g}" for value in stated[empty][0])
        raise UnmaskError(f"{entry.source}: the box ({corners}) has no area inside {path.name} ({size[0]}x{size[1]})")
    if not entry.relative and (tiny := (stated <= 2).all(1)).any():
        corners = ", ".join(f"{value:g}" for value in stated[tiny][0])
        raise UnmaskError(f"{entry.source}: the box ({corners}) looks like fractions of the picture; give it in pixels")
    return LabelledPhoto(name, path, boxes, [label for label in labels if label is not None])


def _scale(entry: Entry, size: np.ndarray, path: Path) -> np.ndarray:
    """From the labels' units to pixels, which differ where a set's pictures were resized after labelling."""
    if entry.relative:
        return size
    if min(entry.size) <= 0:
        return np.ones(2)
    scale = size / entry.size
    if abs(scale[0] / scale[1] - 1) > 0.02:
        raise UnmaskError(
            f"{entry.source} is for a picture of {entry.size[0]:g}x{entry.size[1]:g}, but {path.name} is "
            f"{size[0]}x{size[1]} when upright; it was turned or cropped after labelling"
        )
    return scale
