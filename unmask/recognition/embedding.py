"""Photos to embeddings: draw a mask, treat it, then find, align and embed the face in one way for every row."""

import functools
import hashlib
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_synth import draw_mask
from data_synth.landmarks import Points
from data_synth.render import choose_mask
from unmask.conventions import Pixels, seed_of
from unmask.errors import UnmaskError
from unmask.faces.face import WITHOUT_MASK
from unmask.faces.finder import FaceAnalyser
from unmask.io.files import cache_file
from unmask.io.images import Photo, read_pixels
from unmask.io.portraits import portraits
from unmask.io.registry import sha256
from unmask.parallel import Shards
from unmask.pipeline import Request, Unmasker
from unmask.recognition.recognizers import Recognizer

CACHE = "embeddings-1.sqlite"
CHUNK = 8


@dataclass(frozen=True)
class Subject:
    """A photo's main face, as it came."""

    read: Callable[[], Pixels]
    digest: str
    landmarks: Points | None = None
    wears_mask: bool = False
    problem: str | None = None

    def seed(self, seed: int) -> int:
        return seed_of(seed, self.digest)

    def mask_style(self, seed: int) -> str:
        return choose_mask(np.random.default_rng([self.seed(seed), 0]))[0]

    def masked(self, seed: int) -> Pixels:
        assert self.landmarks is not None
        rng = np.random.default_rng([self.seed(seed), 1])
        return draw_mask(self.read(), self.landmarks, rng, self.mask_style(seed), "proper").pixels


@dataclass(frozen=True)
class Treatment:
    masked: bool
    unmasker: Unmasker | None = None
    cut: float | None = None  # the chip is blackened from this many eye distances below the eyes


class Embedder:
    """In `cache_dir`, results are kept under a photo's content and under what the same steps make of a test portrait.

    So new weights or code get new keys. `settings` names whatever may act on other photos and not on that one.
    """

    def __init__(
        self, analyser: FaceAnalyser, seed: int = 0, cache_dir: Path | None = None, settings: str = ""
    ) -> None:
        self.analyser, self.seed, self.shards = analyser, seed, Shards()
        self.settings = settings
        self.cache = cache_file(CACHE, cache_dir) if cache_dir else ":memory:"
        portrait = portraits()["collins"]
        self.test_signature = self._locate([portrait])[0]
        self.test = _subject(lambda: portrait, "", self.test_signature)

    def subjects(self, paths: Sequence[Path]) -> list[Subject]:
        """Find each photo's main face. A photo that cannot be read, or has none, gets a `problem`."""
        found, signature = {}, _digest(self.test_signature, self.settings)
        with closing(self._connect()) as database:
            for chunk in self._chunks(len(paths), "finding faces"):
                for index in chunk:
                    path, read = paths[index], functools.partial(read_pixels, paths[index])
                    try:
                        digest = sha256(path)
                        if (row := _get(database, signature + digest)) is None:
                            row = self._locate([read()])[0]
                            _put(database, {signature + digest: row})
                        found[index] = _subject(read, digest, row)
                    except (UnmaskError, OSError) as error:
                        found[index] = Subject(read, "", problem=str(error))
        found = {index: subject for part in self.shards.gather(found) for index, subject in part.items()}
        return [found[index] for index in range(len(paths))]

    def embed(
        self,
        subjects: Sequence[Subject],
        treatments: Mapping[str, Treatment],
        recognizers: Sequence[Recognizer],
        real_masks: np.ndarray | None,
    ) -> list[dict[str, np.ndarray]]:
        """For each recogniser and row, (N, D) unit vectors: NaN where a face was missed or the row does not apply.

        `real_masks` says which photos wear one; if it is None, masks are drawn.
        """
        drawn = real_masks is None
        tests = self._compute([self.test], {row: [0] for row in treatments}, treatments, recognizers, True)
        keys = {(r, row): _digest(test, self.seed, drawn, self.settings) for (r, row, _), test in tests.items()}
        width = {r: len(test) for (r, _, _), test in tests.items() if len(test)}
        found: dict[tuple[int, str, int], np.ndarray] = {}
        with closing(self._connect()) as database:
            for chunk in self._chunks(len(subjects), "embedding"):
                todo: dict[str, list[int]] = {}
                for row, treatment in treatments.items():
                    for i in chunk:
                        if subjects[i].problem or not (real_masks is None or real_masks[i] == treatment.masked):
                            continue
                        known = {(r, row, i): _get(database, keys[r, row] + subjects[i].digest) for r in width}
                        if any(vector is None for vector in known.values()):
                            todo.setdefault(row, []).append(i)
                        found |= {key: vector for key, vector in known.items() if vector is not None}
                new = self._compute(subjects, todo, treatments, recognizers, drawn)
                _put(database, {keys[r, row] + subjects[i].digest: vector for (r, row, i), vector in new.items()})
                found |= new
        tables = [{row: np.full((len(subjects), n), np.nan, np.float32) for row in treatments} for n in width.values()]
        for part in self.shards.gather(found):
            for (r, row, i), vector in part.items():
                tables[r][row][i] = vector if len(vector) else np.nan
        return tables

    def _compute(
        self,
        subjects: Sequence[Subject],
        todo: Mapping[str, list[int]],
        treatments: Mapping[str, Treatment],
        recognizers: Sequence[Recognizer],
        drawn: bool,
    ) -> dict[tuple[int, str, int], np.ndarray]:
        """Embeddings by recogniser, row and photo; empty where the face was missed."""

        @functools.cache
        def picture(index: int, draw: bool) -> Pixels:
            return subjects[index].masked(self.seed) if draw else subjects[index].read()

        located: dict[tuple[int, bool, Unmasker | None], Points | None]
        located = {(i, False, None): subjects[i].landmarks for indices in todo.values() for i in indices}
        found: dict[tuple[int, str, int], np.ndarray] = {}
        for row, indices in todo.items():
            unmasker, draw = treatments[row].unmasker, drawn and treatments[row].masked
            pictures = {i: picture(i, draw) for i in indices}
            if unmasker:
                requests = [Request(Photo(pictures[i]), None, subjects[i].seed(self.seed)) for i in indices]
                pictures = {i: x.photo.pixels for i, x in zip(indices, unmasker.unmask(requests), strict=True)}
            new = [i for i in indices if (i, draw, unmasker) not in located]
            for i, face in zip(new, self.analyser.main_faces([pictures[i] for i in new]), strict=True):
                located[i, draw, unmasker] = face[1].landmarks if face else None
            landmarks = {i: points for i in indices if (points := located[i, draw, unmasker]) is not None}
            for r, recognizer in enumerate(recognizers):
                chips = [_chip(recognizer, pictures[i], points, treatments[row].cut) for i, points in landmarks.items()]
                vectors = dict(zip(landmarks, recognizer(chips), strict=True)) if chips else {}
                found |= {(r, row, i): vectors.get(i, np.empty(0, np.float32)) for i in indices}
        return found

    def _locate(self, pictures: list[Pixels]) -> list[np.ndarray]:
        """Whether each main face wears a mask, then its landmarks; empty where there is none."""
        return [
            np.array([face[0].label != WITHOUT_MASK, *face[1].landmarks.flat] if face else [], np.float32)
            for face in self.analyser.main_faces(pictures)
        ]

    def _chunks(self, count: int, title: str) -> tqdm[range]:
        chunks = self.shards.mine(range(at, min(at + CHUNK, count)) for at in range(0, count, CHUNK))
        return tqdm(chunks, title, disable=None if self.shards.is_main else True, leave=False)

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.cache, timeout=600)
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")
        return database


def _subject(read: Callable[[], Pixels], digest: str, row: np.ndarray) -> Subject:
    if not len(row):
        return Subject(read, digest, problem="no face was found")
    return Subject(read, digest, row[1:].reshape(68, 2).astype(float), bool(row[0]))


def _chip(recognizer: Recognizer, pixels: Pixels, landmarks: Points, cut: float | None) -> Pixels:
    chip, (left, right) = recognizer.chip(pixels, landmarks), recognizer.template[:2]
    if cut is not None:
        chip[round(left[1] + cut * (right[0] - left[0])) :] = 0
    return chip


def _digest(values: np.ndarray, *more: object) -> str:
    return hashlib.sha256(values.tobytes() + ascii(more).encode()).hexdigest()[:24]


def _get(database: sqlite3.Connection, key: str) -> np.ndarray | None:
    row = database.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone()
    return row and np.frombuffer(row[0], np.float32)


def _put(database: sqlite3.Connection, vectors: Mapping[str, np.ndarray]) -> None:
    with database:
        database.executemany("REPLACE INTO vectors VALUES (?, ?)", [(k, v.tobytes()) for k, v in vectors.items()])
