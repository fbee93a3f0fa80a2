"""Photos to embeddings: draw a mask, treat it, then find, align and embed the face in one way for every row."""

import functools
import hashlib
import itertools
import sqlite3
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_synth.landmarks import Points
from unmask.conventions import Pixels
from unmask.errors import UnmaskError
from unmask.faces.face import WITHOUT_MASK
from unmask.faces.finder import FaceAnalyser
from unmask.io.files import cache_file
from unmask.io.images import Photo
from unmask.io.portraits import portraits
from unmask.parallel import Shards
from unmask.pipeline import Request, Unmasker
from unmask.recognition.interface import Recognizer
from unmask.recognition.subjects import Masks, Source, Subject, chip_face, digest_of, read_source

CACHE = "embeddings-1.sqlite"
CHUNK = 8

type Judge = tuple[Recognizer, Collection[str]]  # and the rows that it embeds
type Item = tuple[int, str, int]  # a judge, a row and a photo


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
        self,
        analyser: FaceAnalyser,
        seed: int = 0,
        cache_dir: Path | None = None,
        settings: str = "",
        pasted: bool = False,
    ) -> None:
        self.analyser, self.masks, self.shards = analyser, Masks(seed, pasted), Shards()
        self.settings, self.timings = settings, dict[str, list[float]]()
        self.cache = cache_file(CACHE, cache_dir) if cache_dir else ":memory:"
        portrait = portraits()["collins"]
        self.test_signature = self._locate(portrait)
        self.test = _subject(portrait, "", self.test_signature)

    def subjects(self, sources: Sequence[Path | bytes]) -> list[Subject]:
        """Find each photo's main face. A photo that cannot be read, or has none, gets a `problem`."""
        found, signature = {}, _digest(self.test_signature, self.settings)
        with closing(self._connect()) as database:
            for chunk in self._chunks(len(sources), "finding faces"):
                for index in chunk:
                    source = sources[index]
                    try:
                        digest = digest_of(source)
                        if (row := _get(database, signature + digest)) is None:
                            row = self._locate(source)
                            _put(database, {signature + digest: row})
                        found[index] = _subject(source, digest, row)
                    except (UnmaskError, OSError) as error:
                        found[index] = Subject(source, "", problem=str(error))
        found = {index: subject for part in self.shards.gather(found) for index, subject in part.items()}
        return [found[index] for index in range(len(sources))]

    def embed(
        self,
        subjects: Sequence[Subject],
        treatments: Mapping[str, Treatment],
        judges: Sequence[Judge],
        real_masks: np.ndarray | None,
    ) -> list[dict[str, np.ndarray]]:
        """For each judge and row, (N, D) unit vectors: NaN where a face was missed or the row does not apply.

        `real_masks` says which photos wear one; if it is None, masks are drawn.
        """
        drawn, recognizers = real_masks is None, [recognizer for recognizer, _ in judges]
        columns = [(r, row) for r, (_, rows) in enumerate(judges) for row in rows]
        tests = self._compute([self.test], [(*column, 0) for column in columns], treatments, recognizers, True)
        keys = {(r, row): _digest(test, *self.masks, drawn, self.settings) for (r, row, _), test in tests.items()}
        found: dict[Item, np.ndarray] = {}
        self.timings = {}  # the test portrait's hold each network's first, slow call
        with closing(self._connect()) as database:
            for chunk in self._chunks(len(subjects), "embedding"):
                todo = []
                for (r, row), i in itertools.product(columns, chunk):
                    if subjects[i].problem or not (real_masks is None or real_masks[i] == treatments[row].masked):
                        continue
                    if (vector := _get(database, keys[r, row] + subjects[i].digest)) is None:
                        todo.append((r, row, i))
                    else:
                        found[r, row, i] = vector
                new = self._compute(subjects, todo, treatments, recognizers, drawn)
                _put(database, {keys[r, row] + subjects[i].digest: vector for (r, row, i), vector in new.items()})
                found |= new
        widths = {r: len(test) for (r, _, _), test in tests.items() if len(test)}
        tables = [
            {row: np.full((len(subjects), widths[r]), np.nan, np.float32) for row in rows}
            for r, (_, rows) in enumerate(judges)
        ]
        for part in self.shards.gather(found):
            for (r, row, i), vector in part.items():
                tables[r][row][i] = vector if len(vector) else np.nan
        return tables

    def fill_seconds(self) -> dict[str, float]:
        """Each row's median time for a photo, over those that this process unmasked in the last `embed`."""
        return {row: float(np.median(seconds)) for row, seconds in self.timings.items()}

    def _compute(
        self,
        subjects: Sequence[Subject],
        todo: Sequence[Item],
        treatments: Mapping[str, Treatment],
        recognizers: Sequence[Recognizer],
        drawn: bool,
    ) -> dict[Item, np.ndarray]:
        """Embeddings, which are empty where the face was missed."""

        @functools.cache
        def picture(index: int, draw: bool) -> Pixels:
            return subjects[index].masked(self.masks) if draw else subjects[index].read()

        located: dict[tuple[int, bool, Unmasker | None], Points | None]
        located = {(i, False, None): subjects[i].alignment for i in {i for _, _, i in todo}}
        found = dict.fromkeys(todo, np.empty(0, np.float32))
        for row, treatment in treatments.items():
            unmasker, draw = treatment.unmasker, drawn and treatment.masked
            pictures = {i: picture(i, draw) for _, name, i in todo if name == row}
            if unmasker and pictures:
                requests = [Request(Photo(x), None, subjects[i].seed(self.masks.seed)) for i, x in pictures.items()]
                start, results = time.perf_counter(), unmasker.unmask(requests)
                self.timings.setdefault(row, []).append((time.perf_counter() - start) / len(requests))
                pictures = {i: result.photo.pixels for i, result in zip(pictures, results, strict=True)}
            located |= {(i, draw, unmasker): located[i, False, None] for i in pictures if subjects[i].is_aligned}
            new = [i for i in pictures if (i, draw, unmasker) not in located]
            for i, face in zip(new, self.analyser.main_faces([pictures[i] for i in new]), strict=True):
                located[i, draw, unmasker] = face[1].landmarks if face else None
            points = {i: x for i in pictures if (x := located[i, draw, unmasker]) is not None}
            for r, recognizer in enumerate(recognizers):
                if wanted := [i for i in points if (r, row, i) in found]:
                    vectors = recognizer([_chip(recognizer, pictures[i], points[i], treatment.cut) for i in wanted])
                    found |= {(r, row, i): vector for i, vector in zip(wanted, vectors, strict=True)}
        return found

    def _locate(self, source: Source) -> np.ndarray:
        """Whether the main face wears a mask, then its landmarks; empty where there is none."""
        pixels = read_source(source)
        if isinstance(source, bytes):
            (analysis,) = self.analyser.read([(pixels, chip_face(pixels))])
            return np.array([analysis.label != WITHOUT_MASK, *analysis.landmarks.flat], np.float32)
        (face,) = self.analyser.main_faces([pixels])
        return np.array([face[0].label != WITHOUT_MASK, *face[1].landmarks.flat] if face else [], np.float32)

    def _chunks(self, count: int, title: str) -> tqdm[range]:
        chunks = self.shards.mine(range(at, min(at + CHUNK, count)) for at in range(0, count, CHUNK))
        return tqdm(chunks, title, disable=None if self.shards.is_main else True, leave=False)

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.cache, timeout=600)
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")
        return database


def _subject(source: Source, digest: str, row: np.ndarray) -> Subject:
    if not len(row):
        return Subject(source, digest, problem="no face was found")
    return Subject(source, digest, row[1:].reshape(68, 2).astype(float), bool(row[0]))


def _chip(recognizer: Recognizer, pixels: Pixels, landmarks: Points, cut: float | None) -> Pixels:
    chip = recognizer.chip(pixels, landmarks)
    if cut is not None:
        chip[recognizer.row_below_eyes(cut) :] = 0
    return chip


def _digest(values: np.ndarray, *more: object) -> str:
    return hashlib.sha256(values.tobytes() + ascii(more).encode()).hexdigest()[:24]


def _get(database: sqlite3.Connection, key: str) -> np.ndarray | None:
    row = database.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone()
    return row and np.frombuffer(row[0], np.float32)


def _put(database: sqlite3.Connection, vectors: Mapping[str, np.ndarray]) -> None:
    with database:
        database.executemany("REPLACE INTO vectors VALUES (?, ?)", [(k, v.tobytes()) for k, v in vectors.items()])
