"""Folders of face photos as random-access sets for training and validation."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_synth.landmarks import head_turn
from unmask.errors import UnmaskError
from unmask.io.files import cache_file, find_images
from unmask.training.data.face_cache import FILENAME, CacheWriter, Source, TrainingFace, read_face
from unmask.training.data.landmark_tables import read_landmark_tables
from unmask.training.data.parsing import find_parsing_maps
from unmask.training.data.partition import TEST, VALIDATION, read_partition
from unmask.training.data.profile_points import read_profile_points

TRIPLE = ("clean", "masked", "masks")
UNLISTED = -1
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FaceSet:
    """Rows of the cache. Only their numbers are held in memory."""

    cache: Path
    rows: np.ndarray
    people: np.ndarray  # a number that is the same for all photos of a person

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> TrainingFace:
        return read_face(self.cache, int(self.rows[index]))

    def most_turned(self, rng: np.random.Generator, among: int) -> TrainingFace:
        faces = (self[int(index)] for index in rng.integers(len(self), size=among))
        return max(faces, key=lambda face: abs(head_turn(face.landmarks)))


def load_faces(
    root: str | Sequence[str],
    size: int,
    validation_share: float,
    landmarker: str,
    cache_dir: str | None = None,
    parser: str | None = None,
) -> tuple[FaceSet, FaceSet]:
    """The training and validation faces of one or more trees. A root named twice is seen twice as often."""
    roots = [Path(part) for part in ([root] if isinstance(root, str) else root)]
    cache = cache_file(FILENAME, cache_dir)
    with closing(sqlite3.connect(cache, timeout=600)) as database:
        writer = CacheWriter(database, size, landmarker, parser)
        found = {part: list(_cache_tree(writer, part)) for part in dict.fromkeys(roots)}
        database.commit()
    faces = [face for part in roots for face in found[part]]
    if len(faces) < 2:
        raise UnmaskError(f"training needs at least two usable faces; {', '.join(map(str, roots))} has {len(faces)}")
    rows, people, partition = np.array(faces).T
    held_out = partition == VALIDATION
    # Where a published split gives no faces to one side, as in a small part of a set, they are split like any others.
    ours = partition == UNLISTED if 0 < held_out.mean() < 1 else np.ones_like(held_out)
    if ours.any():
        held_out[ours] = _hold_out(rows[ours], people[ours], validation_share)
    return FaceSet(cache, rows[~held_out], people[~held_out]), FaceSet(cache, rows[held_out], people[held_out])


def _hold_out(rows: np.ndarray, people: np.ndarray, fraction: float) -> np.ndarray:
    held_out = people <= np.quantile(people, fraction, method="lower")
    if held_out.mean() <= max(0.25, 2 * fraction):
        return held_out
    photos = np.unique(rows)  # one person, or a few folders that are not people
    return np.isin(rows, np.random.default_rng(0).permutation(photos)[: max(1, int(fraction * len(photos)))])


def _photos(root: Path) -> Iterator[tuple[str, Path, list[Path | None]]]:
    """Each photo's name, its file, and its masked and mask files if the folder has triples."""
    if all((root / folder).is_dir() for folder in TRIPLE):
        clean, masked, masks = (find_images(root / folder) for folder in TRIPLE)
        yield from ((name, path, [masked.get(name), masks.get(name)]) for name, path in clean.items())
    else:
        yield from ((name, path, []) for name, path in find_images(root).items())


def _cache_tree(writer: CacheWriter, root: Path) -> Iterator[tuple[int, int, int]]:
    """Each usable face's row, a number that is the same for all photos of a person, and its place in a partition."""
    partition, maps = read_partition(root), find_parsing_maps(root)
    photos = [photo for photo in _photos(root) if partition.get(photo[1].stem) != TEST]
    landmarks = read_profile_points(root) | read_landmark_tables(root)
    folders = {name.rpartition("/")[0] for name, _, _ in photos}
    # With few folders they are shards or splits, not people; FFHQ's are numbered by the thousand.
    are_people = len(folders) > 1 and len(folders) > len(photos) / 800
    skipped = 0
    for count, (name, path, partners) in enumerate(tqdm(photos, f"faces of {root.name}", leave=False, disable=None), 1):
        row, problem = writer.add(Source([path, *partners], landmarks.get(path.absolute()), maps.get(name)))
        if count % 200 == 0:
            writer.database.commit()
        if problem:
            skipped += 1
            log.log(logging.WARNING if skipped <= 10 else logging.DEBUG, "skipped %s: %s", path, problem)
        else:
            person = zlib.crc32(os.fsencode((are_people and name.rpartition("/")[0]) or name))
            yield row, person, partition.get(path.stem, UNLISTED)
    log.info("%s: %d faces, %d photos skipped", root, len(photos) - skipped, skipped)
