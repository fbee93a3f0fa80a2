"""Folders of face photos as a random-access set. Each face is located and cut out once, into a cache on disk."""

import functools
import hashlib
import io
import logging
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from data_synth.landmarks import Points
from unmask.conventions import Mask, Pixels
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame
from unmask.io.files import cache_folder, find_images
from unmask.io.images import read_mask, read_pixels
from unmask.training.data.landmark_tables import read_landmark_tables
from unmask.training.data.landmarkers import LANDMARKERS, Landmarker

CACHE_FORMAT = 1
TRIPLE = ("clean", "masked", "masks")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingFace:
    pixels: Pixels
    landmarks: Points
    masked: Pixels | None = None  # with `hole`, only from a user's own triples
    hole: Mask | None = None


@dataclass(frozen=True)
class FaceSet:
    """Rows of the cache. Only their numbers are held in memory."""

    cache: Path
    rows: np.ndarray
    people: np.ndarray  # a number that is the same for all photos of a person

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> TrainingFace:
        query = "SELECT landmarks, pixels, masked, hole FROM faces WHERE rowid = ?"
        landmarks, *pictures = _reader(self.cache, os.getpid()).execute(query, (int(self.rows[index]),)).fetchone()
        pixels, masked, hole = (
            blob and cv2.imdecode(np.frombuffer(blob, np.uint8), cv2.IMREAD_UNCHANGED) for blob in pictures
        )
        return TrainingFace(pixels, np.load(io.BytesIO(landmarks)), masked, None if hole is None else hole > 0)


@functools.cache
def _reader(cache: Path, process: int) -> sqlite3.Connection:
    """One connection per process, since one must not cross a fork."""
    return sqlite3.connect(cache, timeout=600, check_same_thread=False)


def load_faces(
    root: str | Sequence[str], size: int, validation_share: float, landmarker: str, cache_dir: str | None = None
) -> tuple[FaceSet, FaceSet]:
    """The training and validation faces of one or more trees. A root named twice is seen twice as often."""
    if landmarker not in LANDMARKERS:
        raise UnmaskError(f"data.landmarker must be one of {', '.join(LANDMARKERS)}, not {landmarker}")
    roots = [Path(part) for part in ([root] if isinstance(root, str) else root)]
    cache = cache_folder(cache_dir) / f"faces-{CACHE_FORMAT}.sqlite"
    locator = functools.cache(LANDMARKERS[landmarker])
    with closing(sqlite3.connect(cache, timeout=600)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS faces (key PRIMARY KEY, problem, landmarks, pixels, masked, hole)")
        found = {part: list(_cache_tree(database, part, size, landmarker, locator)) for part in dict.fromkeys(roots)}
        database.commit()
    faces = [face for part in roots for face in found[part]]
    if len(faces) < 2:
        raise UnmaskError(f"training needs at least two usable faces; {', '.join(map(str, roots))} has {len(faces)}")
    rows, ranks = np.array(faces).T
    held_out = ranks <= np.quantile(ranks, validation_share, method="lower")
    if held_out.mean() > max(0.25, 2 * validation_share):  # one person, or a few folders that are not people
        photos = np.unique(rows)
        held_out = np.isin(
            rows, np.random.default_rng(0).permutation(photos)[: max(1, int(validation_share * len(photos)))]
        )
    return FaceSet(cache, rows[~held_out], ranks[~held_out]), FaceSet(cache, rows[held_out], ranks[held_out])


def _photos(root: Path) -> Iterator[tuple[str, Sequence[Path | None]]]:
    """Each photo's name and files: itself, or its clean, masked and mask files."""
    if all((root / folder).is_dir() for folder in TRIPLE):
        clean, masked, masks = (find_images(root / folder) for folder in TRIPLE)
        yield from ((name, [path, masked.get(name), masks.get(name)]) for name, path in clean.items())
    else:
        yield from ((name, [path]) for name, path in find_images(root).items())


def _cache_tree(
    database: sqlite3.Connection, root: Path, size: int, landmarker: str, locator: Callable[[], Landmarker]
) -> Iterator[tuple[int, int]]:
    """Each usable face's row, and a number that is the same for all photos of a person."""
    photos, given = list(_photos(root)), read_landmark_tables(root)
    folders = {name.rpartition("/")[0] for name, _ in photos}
    skipped = 0
    for count, (name, files) in enumerate(tqdm(photos, f"faces of {root.name}", leave=False, disable=None), 1):
        assert files[0] is not None
        landmarks = given.get(files[0].absolute())
        stamps = [
            path and path.exists() and (path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in files
        ]
        source = landmarker if landmarks is None else landmarks.tobytes()
        key = hashlib.sha256(repr((stamps, size, source)).encode()).digest()
        query = "SELECT rowid, problem FROM faces WHERE key = ?"
        if database.execute(query, (key,)).fetchone() is None:
            locate = locator() if landmarks is None else lambda _, known=landmarks: known
            database.execute("INSERT OR IGNORE INTO faces VALUES (?, ?, ?, ?, ?, ?)", (key, *_cut(files, locate, size)))
        if count % 200 == 0:
            database.commit()
        row, problem = database.execute(query, (key,)).fetchone()
        if problem:
            skipped += 1
            log.log(logging.WARNING if skipped <= 10 else logging.DEBUG, "skipped %s: %s", files[0], problem)
        else:
            # With few folders they are shards or splits, not people; FFHQ's are numbered by the thousand.
            people = len(folders) > 1 and len(folders) > len(photos) / 800
            yield row, zlib.crc32(os.fsencode((people and name.rpartition("/")[0]) or name))
    log.info("%s: %d faces, %d photos skipped", root, len(photos) - skipped, skipped)


def _cut(files: Sequence[Path | None], locate: Landmarker, size: int) -> list[str | bytes | None]:
    """A cache row: a problem, or the landmarks and the encoded surroundings of the face."""
    try:
        if None in files:
            raise UnmaskError("it has no partner in masked/ or masks/")
        pictures = [
            read(path).view(np.uint8)  # type: ignore[arg-type]
            for read, path in zip((read_pixels, read_pixels, read_mask), files, strict=False)
        ]
        if len({picture.shape[:2] for picture in pictures}) > 1:
            raise UnmaskError("its clean, masked and mask files differ in size")
        landmarks = locate(pictures[0])
        if landmarks is None or not np.ptp(landmarks, axis=0).min() >= 8:
            raise UnmaskError("no face was found")
    except UnmaskError as error:
        return [str(error).encode(errors="replace").decode(), None, None, None, None]
    frame = Frame.of_landmarks(landmarks)
    rows, columns = Frame(frame.centre, 1.4 * frame.side, 0).region(pictures[0].shape)
    scale = 1 if frame.side < 1.4 * size else 1.1 * size / frame.side
    encoded: list[str | bytes | None] = [None] * 3
    for index, picture in enumerate(pictures):
        cut = cv2.resize(picture[rows, columns], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        quality = [cv2.IMWRITE_JPEG_QUALITY, 98, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        encoded[index] = (cv2.imencode(".png", cut) if cut.ndim == 2 else cv2.imencode(".jpg", cut, quality))[
            1
        ].tobytes()
    points = io.BytesIO()
    np.save(points, (landmarks - (columns.start - 0.5, rows.start - 0.5)) * scale - 0.5)
    return [None, points.getvalue(), *encoded]
