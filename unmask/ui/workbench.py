"""One photo at a time: its mask, the user's corrections, and each method's draws."""

import functools
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unmask.conventions import Mask, Pixels, seed_of
from unmask.errors import UnmaskError
from unmask.faces.face import Face
from unmask.faces.finder import FaceAnalysis
from unmask.faces.holes import Hole
from unmask.faces.outcomes import UNMASKED
from unmask.faces.transparency import opaque_where_erased, with_backdrop
from unmask.inpainters import Inpainter
from unmask.inpainters.gan import EXPRESSIONS
from unmask.io.files import atomic_write
from unmask.io.images import Photo
from unmask.io.ownership import claim
from unmask.pipeline import Fill, Request, Unmasker
from unmask.reports.gallery import WHY_LEFT
from unmask.ui.corrections import Stroke, TouchUp, touch_ups
from unmask.ui.progress import Progress

MOST_DRAWS = 8


@dataclass(frozen=True)
class Choices:
    methods: Sequence[str]
    expression: str = "auto"
    draws: int = 1  # of each random method
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.methods:
            raise UnmaskError("choose a method")
        if self.expression not in EXPRESSIONS:
            raise UnmaskError(f"expression must be one of {', '.join(EXPRESSIONS)}, not {self.expression}")
        if not (isinstance(self.draws, int) and 1 <= self.draws <= MOST_DRAWS):
            raise UnmaskError(f"draws must be a whole number from 1 to {MOST_DRAWS}")
        seed_of(self.seed, "")


@dataclass(frozen=True)
class Opened:
    name: str
    photo: Photo
    faces: list[Face]
    analyses: list[FaceAnalysis]
    outcomes: list[str]
    holes: dict[int, Hole]  # as found, by face
    mask: Mask  # all of those holes
    fills: dict[tuple[str, int], np.ndarray] = field(default_factory=dict)  # the mask's pixels, by draw and seed

    def corrected(self, strokes: Sequence[Stroke]) -> Corrected:
        changes, mask = touch_ups(strokes, self.mask, self.holes, self.analyses), self.mask.copy()
        for change in changes:
            change.apply(mask)
        return Corrected(self, mask, changes)


class Corrected(NamedTuple):
    opened: Opened
    mask: Mask
    touch_ups: list[TouchUp]

    def left_masked(self) -> dict[int, str]:
        """Why each face that keeps its mask does so. The user's strokes count where they cover the mouth."""
        reasons = {}
        for index, (face, outcome) in enumerate(zip(self.opened.faces, self.opened.outcomes, strict=True)):
            x, y = face.points[3:].mean(0).clip(0, np.array(self.mask.shape[::-1]) - 1).astype(int)
            if not self.mask[y, x] and (outcome in WHY_LEFT or (outcome == UNMASKED and self.opened.mask[y, x])):
                reasons[index] = WHY_LEFT.get(outcome, "erased from the tint")
        return reasons


class _Draw(NamedTuple):
    name: str
    unmasker: Unmasker
    number: int
    seed: int


class Workbench:
    def __init__(self, methods: Mapping[str, Callable[[], Unmasker]], output: Path) -> None:
        """Each method is loaded when it is first asked for. The first finds the masks."""
        self.methods, self.output = {name: functools.cache(build) for name, build in methods.items()}, output
        self.outliner = next(iter(self.methods.values()))()

    def open(self, name: str, photo: Photo) -> Opened:
        # Small faces are read too, so that one which the user paints is aligned like any other.
        (survey,) = self.outliner.analyser.survey([photo.visible_pixels], 0)
        large = [(face, x if face.size >= self.outliner.min_face else None) for face, x in survey]
        faces, outcomes, found = self.outliner.plan(Request(photo), large)
        holes = dict(zip((index for index, x in enumerate(outcomes) if x == UNMASKED), found, strict=True))
        mask = np.zeros(photo.pixels.shape[:2], bool)
        for hole in found:
            mask[hole.region] |= hole.opacity > 0
        return Opened(name, photo, faces, [x for _, x in survey if x], outcomes, holes, mask)

    def unmask(self, corrected: Corrected, choices: Choices, progress: Progress) -> Iterator[tuple[str, Photo]]:
        """Each method's draws, by name. Uncorrected, the first is what `unmask sample` writes, rounding aside."""
        opened = corrected.opened
        if not corrected.mask.any():
            raise UnmaskError("there is nothing to fill; paint over the mask first")
        draws, photo = [x for method in choices.methods for x in self._draws(method, opened, choices)], opened.photo
        if photo.alpha is not None and corrected.touch_ups:
            photo = replace(photo, alpha=opaque_where_erased(photo.alpha, corrected.mask & ~opened.mask))
        new = sum((draw.name, draw.seed) not in opened.fills for draw in draws)
        steps = new * len(opened.holes) + len(draws) * len(corrected.touch_ups)
        for draw in draws:
            yield draw.name, replace(photo, pixels=_render(corrected, draw, progress, 1 / max(steps, 1)))

    def save(self, name: str, files: Sequence[Path]) -> Path:
        """Copy results to a new folder under the output, so that no earlier one is replaced."""
        folder = next(path for n in count(1) if not (path := self.output / f"{name}-{n}").exists())
        with claim(folder, "ui") as output:
            output.start()
            for file in files:
                with atomic_write(folder / file.name) as temporary:
                    shutil.copyfile(file, temporary)
        return folder

    def _draws(self, method: str, opened: Opened, choices: Choices) -> list[_Draw]:
        unmasker, seed = self.methods[method](), seed_of(choices.seed, opened.name)
        if _set_expression(unmasker.inpainter, choices.expression) and choices.expression != "auto":
            method += f"-{choices.expression}"
        if choices.draws == 1 or not unmasker.inpainter.is_random:
            return [_Draw(method, unmasker, 0, seed)]
        return [_Draw(f"{method}-{number + 1}", unmasker, number, seed) for number in range(choices.draws)]


def _set_expression(inpainter: Inpainter, expression: str) -> bool:
    """False for a method that has no such choice; it then draws the mouth that it likes."""
    try:
        inpainter.set_expression(expression)
    except UnmaskError:
        return False
    return True


def _render(corrected: Corrected, draw: _Draw, progress: Progress, fraction: float) -> Pixels:
    """The found holes, which are filled only once, and then the touch-ups. A face is this fraction of the work."""
    opened, inpainter = corrected.opened, draw.unmasker.inpainter
    canvas, numbers = opened.photo.pixels.copy(), {face: number for number, face in enumerate(opened.holes)}

    def fill(face: int | None, hole: Hole, source: Pixels, hidden: Mask) -> None:
        if face is not None:
            hole = replace(hole, frame=inpainter.frame(opened.analyses[face].landmarks))
        rng = np.random.default_rng([draw.seed, numbers.get(face, len(numbers)), draw.number])  # type: ignore[arg-type]
        with progress.following(f"Drawing {draw.name}", fraction, inpainter):
            draw.unmasker.fill([Fill(source, hidden, hole, canvas, rng)], inpainter.size_for(hole.frame))

    if (key := (draw.name, draw.seed)) not in opened.fills:
        source = with_backdrop(opened.photo, opened.mask)
        for face, hole in opened.holes.items():
            fill(face, hole, source, opened.mask)
        opened.fills[key] = canvas[opened.mask]
    canvas[opened.mask] = opened.fills[key]
    for change in corrected.touch_ups:
        hidden, region = change.apply(opened.mask.copy()), change.hole.region  # without the other faces' strokes
        canvas[region][change.erased] = opened.photo.pixels[region][change.erased]
        fill(change.face, change.hole, with_backdrop(opened.photo, hidden), hidden)
    return canvas
