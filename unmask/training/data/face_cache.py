"""Each training face is located and cut out once, into a cache on disk."""

import functools
import hashlib
import io
import os
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from data_synth.landmarks import Points
from unmask.conventions import Mask, Pixels
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame
from unmask.io.hub import locate
from unmask.io.images import read_mask, read_pixels
from unmask.io.registry import sha256
from unmask.io.stored import CONFIG, SHIPPED, WEIGHTS
from unmask.training.data.landmarkers import LANDMARKERS
from unmask.training.data.parsing import load_labeller, read_parsing_map

FILENAME = "faces-2.sqlite"
JPEG = [cv2.IMWRITE_JPEG_QUALITY, 98, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]


@dataclass(frozen=True)
class TrainingFace:
    pixels: Pixels
    landmarks: Points
    masked: Pixels | None = None  # with `hole`, only from a user's own triples
    hole: Mask | None = None
    parts: np.ndarray | None = None  # (H, W) uint8 of `layouts.Part`


class Source(NamedTuple):
    """What a folder holds of one photo."""

    files: list[Path | None]  # itself, or its clean, masked and mask files
    landmarks: Points | None
    parsing_map: Path | None


def read_face(cache: Path, row: int) -> TrainingFace:
    query = "SELECT landmarks, pixels, masked, hole, parts FROM faces WHERE rowid = ?"
    landmarks, *pictures = _reader(cache, os.getpid()).execute(query, (row,)).fetchone()
    pixels, masked, hole, parts = (
        x and cv2.imdecode(np.frombuffer(x, np.uint8), cv2.IMREAD_UNCHANGED) for x in pictures
    )
    return TrainingFace(pixels, np.load(io.BytesIO(landmarks)), masked, None if hole is None else hole > 0, parts)


@functools.cache
def _reader(cache: Path, process: int) -> sqlite3.Connection:
    """One connection per process, since one must not cross a fork."""
    return sqlite3.connect(cache, timeout=600, check_same_thread=False)


class CacheWriter:
    def __init__(self, database: sqlite3.Connection, size: int, landmarker: str, parser: str | None) -> None:
        """Faces are kept large enough for frames of `size`. The `parser` labels those that have no parsing map."""
        if landmarker not in LANDMARKERS:
            raise UnmaskError(f"data.landmarker must be one of {', '.join(LANDMARKERS)}, not {landmarker}")
        self.database, self.size, self.landmarker, self.parser = database, size, landmarker, parser
        self.locator = functools.cache(LANDMARKERS[landmarker])
        self.labeller = functools.cache(lambda: load_labeller(self._parser_folder))
        columns = "key PRIMARY KEY, problem, landmarks, pixels, masked, hole, parts"
        database.execute(f"CREATE TABLE IF NOT EXISTS faces ({columns})")

    @functools.cached_property
    def _parser_folder(self) -> Path:
        folder = locate(SHIPPED / "parser" if self.parser == "shipped" else str(self.parser), [CONFIG, WEIGHTS])
        if not (folder / WEIGHTS).is_file():
            raise UnmaskError(f"examples.parser must be shipped, null or a parser's folder, not {self.parser}")
        return folder

    @functools.cached_property
    def _parser_digest(self) -> str | None:
        return self.parser and sha256(self._parser_folder / WEIGHTS)

    def add(self, source: Source) -> tuple[int, str | None]:
        """The face's row, and why it cannot be used if it cannot."""
        files = [*source.files, source.parsing_map]
        stamps = [x and x.exists() and (x.resolve(), x.stat().st_size, x.stat().st_mtime_ns) for x in files]
        points = self.landmarker if source.landmarks is None else source.landmarks.tobytes()
        parser = None if source.parsing_map else self._parser_digest
        key = hashlib.sha256(repr((stamps, self.size, points, parser)).encode()).digest()
        query = "SELECT rowid, problem FROM faces WHERE key = ?"
        if self.database.execute(query, (key,)).fetchone() is None:
            self.database.execute("INSERT OR IGNORE INTO faces VALUES (?, ?, ?, ?, ?, ?, ?)", (key, *self._row(source)))
        return self.database.execute(query, (key,)).fetchone()

    def _row(self, source: Source) -> list[str | bytes | None]:
        # Loaded outside the `try`, so that missing weights end the run and are not cached as a fault of the photo.
        find_landmarks = self.locator() if source.landmarks is None else lambda _: source.landmarks
        label = self.labeller() if self.parser and not source.parsing_map else None
        try:
            pictures = _read_pictures(source.files)
            landmarks = find_landmarks(pictures[0])
            if landmarks is None or not np.ptp(landmarks, axis=0).min() >= 8:
                raise UnmaskError("no face was found")
            parts = read_parsing_map(source.parsing_map, pictures[0]) if source.parsing_map else None
        except UnmaskError as error:
            return [str(error).encode(errors="replace").decode(), *[None] * 5]
        frame = Frame.of_landmarks(landmarks)
        rows, columns = Frame(frame.centre, 1.4 * frame.side, 0).region(pictures[0].shape)
        scale = 1 if frame.side < 1.4 * self.size else 1.1 * self.size / frame.side
        cuts = [cv2.resize(x[rows, columns], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for x in pictures]
        landmarks = (landmarks - (columns.start - 0.5, rows.start - 0.5)) * scale - 0.5
        if parts is not None:
            parts = cv2.resize(parts[rows, columns], cuts[0].shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        elif label:
            parts = label(cuts[0], Frame.of_landmarks(landmarks))
        points = io.BytesIO()
        np.save(points, landmarks)
        return [None, points.getvalue(), *map(_encode, [*cuts, None, None][:3]), _encode(parts)]


def _read_pictures(files: list[Path | None]) -> list[np.ndarray]:
    if None in files:
        raise UnmaskError("it has no partner in masked/ or masks/")
    readers = (read_pixels, read_pixels, read_mask)
    pictures = [read(path).view(np.uint8) for read, path in zip(readers, filter(None, files), strict=False)]
    if len({picture.shape[:2] for picture in pictures}) > 1:
        raise UnmaskError("its clean, masked and mask files differ in size")
    return pictures


def _encode(picture: np.ndarray | None) -> bytes | None:
    if picture is None:
        return None
    return (cv2.imencode(".png", picture) if picture.ndim == 2 else cv2.imencode(".jpg", picture, JPEG))[1].tobytes()
