"""The segmenter's examples from real photos: outlined masks, faces that have only a box and a class, and non-faces."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from data_synth.landmarks import transform
from unmask.conventions import Mask, Pixels
from unmask.errors import UnmaskError
from unmask.faces.face import LABELS, UPRIGHT_POINTS, WITHOUT_MASK
from unmask.faces.frame import Frame
from unmask.io.files import find_images
from unmask.io.images import read_mask
from unmask.training.data.augment import crop_face, recolour
from unmask.training.data.crop_examples import Crop, misplaced, smear_outside
from unmask.training.data.faces import TrainingFace
from unmask.training.data.labelled_masks import MARGIN, UNFINISHED
from unmask.training.data.scene_sources import IGNORED, Labelled, clutter, interest, read_cached
from unmask.training.task import Example

SMALLEST_FACE = 14  # pixels


@dataclass(frozen=True)
class RealMasks:
    """The output of `unmask label`."""

    files: list[tuple[Path, Path, str]]
    size: int

    @classmethod
    def read(cls, root: Path, size: int) -> RealMasks:
        files = [
            (path, root / "masks" / f"{name}.png", name.partition("/")[0])
            for name, path in find_images(root / "images").items()
        ]
        is_cut = (root / UNFINISHED).exists() or len(files) < 2
        if is_cut or not all(mask.exists() and label in LABELS for _, mask, label in files):
            raise UnmaskError(f"data.real_root={root} is not a whole output of `unmask label`")
        return cls(files, size)

    def __len__(self) -> int:
        return len(self.files)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        picture, outline, label = self.files[index]
        pixels = read_cached(picture)
        detected = Frame(np.full(2, (len(pixels) - 1) / 2), len(pixels) / MARGIN, 0)
        frame = misplaced(detected, rng, 0.045)
        whole = TrainingFace(pixels, np.zeros((68, 2)), hole=read_mask(outline))
        face, loss_mask = crop_face(whole, frame, self.size, mirror=False)
        assert face.hole is not None
        pixels, mask = face.pixels, face.hole
        if mask.any():
            loss_mask &= mask | ~_maybe_straps(pixels, mask)
            if rng.random() < 0.5:
                pixels, mask = _with_straps(pixels, mask, rng)
        crop = Crop(pixels, mask, loss_mask | mask, label)
        if rng.random() < 0.25:
            five = detected.centre + (UPRIGHT_POINTS - (0.5, 0.62)) * detected.side / 1.5
            crop = crop.occluded(transform(five, frame.matrix(self.size)), rng)
        return replace(crop, pixels=recolour(crop.pixels, rng, 1)).degraded(rng).example()

    def fabric(self, rng: np.random.Generator) -> Pixels | None:
        """One mask alone, smeared out to fill its box; None if the face that was drawn is bare."""
        picture, outline, _ = self.files[rng.integers(len(self))]
        mask = cv2.erode(read_mask(outline).view(np.uint8), np.ones((5, 5), np.uint8))
        left, top, width, height = cv2.boundingRect(mask)
        box = np.s_[top : top + height, left : left + width]
        return smear_outside(read_cached(picture)[box], mask[box] > 0) if width else None


class BoxedFaces:
    """Faces with only a box. However blurred or hidden, they teach the class and which way is up."""

    def __init__(self, photos: Labelled, size: int) -> None:
        found = [(path, x) for path, targets in photos for x in targets if x.kind > IGNORED and x.face.label]
        found = [(path, x) for path, x in found if x.face.size >= SMALLEST_FACE]
        self.faces, self.size = [(path, target.face) for path, target in found], size
        self.cumulative = np.cumsum(interest([target for _, target in found]))

    def __len__(self) -> int:
        return len(self.faces)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        path, face = self.faces[self.cumulative.searchsorted(rng.random() * self.cumulative[-1])]
        try:
            pixels = misplaced(Frame.of_detection(face), rng, 0.05).crop(read_cached(path), self.size)
        except UnmaskError:  # one broken photo must not end a long run
            return NonFaces([], self.size).draw(index, rng)
        nothing, middle = np.zeros((2, self.size, self.size), bool)
        middle[self.size // 3 : -self.size // 4, self.size // 3 : -self.size // 3] = face.label == WITHOUT_MASK
        crop = Crop(recolour(pixels, rng, 1), nothing, middle, face.label)
        return (crop.degraded(rng) if face.size > 40 else crop).example()


@dataclass(frozen=True)
class NonFaces:
    """Crops of pictures without faces, and of labelled scenes away from theirs: what a false detection looks like."""

    photos: Labelled
    size: int

    def __len__(self) -> int:
        return max(len(self.photos), 1)

    def draw(self, index: int, rng: np.random.Generator) -> Example:
        pixels = self._crop(index, rng) if self.photos else None
        pixels = clutter(rng, self.size)[0] if pixels is None else pixels
        nothing = np.zeros((self.size, self.size), bool)
        return Crop(recolour(pixels, rng, 1), nothing, nothing, None).degraded(rng).example()

    def _crop(self, index: int, rng: np.random.Generator) -> Pixels | None:
        path, targets = self.photos[index]
        try:
            pixels = read_cached(path)
        except UnmaskError:
            return None
        shape, boxes = np.array(pixels.shape[1::-1]), np.array([x.face.box for x in targets]).reshape(-1, 4)
        for _ in range(5):
            centre, side = rng.uniform(0.1, 0.9, 2) * shape, shape.min() * 0.1 ** rng.random()
            if not ((boxes[:, :2] < centre + side / 4) & (boxes[:, 2:] > centre - side / 4)).all(1).any():
                return Frame(centre, side, rng.normal(0, 0.4)).crop(pixels, self.size)
        return None


def _maybe_straps(pixels: Pixels, mask: Mask) -> Mask:
    """Thin lines beside the mask. The teacher misses straps, so there its word that they are no mask is not taken."""
    (rows, columns), size = np.nonzero(mask), len(mask)
    zone = np.zeros_like(mask)
    zone[max(rows.min() - size // 6, 0) : int(np.quantile(rows, 0.85))] = True
    zone[:, int(np.quantile(columns, 0.15)) : int(np.quantile(columns, 0.85))] = False
    wider_than_a_strap = np.ones((size // 24 | 1,) * 2, np.uint8)
    light, dark = (
        cv2.morphologyEx(pixels, x, wider_than_a_strap).max(2) for x in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
    )
    return zone & (np.maximum(light, dark) > 16)


def _with_straps(pixels: Pixels, mask: Mask, rng: np.random.Generator) -> tuple[Pixels, Mask]:
    """Straps drawn from a real mask's corners, so that real photos also teach that straps belong to it."""
    points, straps = np.argwhere(mask)[:, ::-1], np.zeros(mask.shape, np.uint8)
    width = 1 + int(rng.random() ** 2 * len(mask) / 50)
    for outward, down in itertools.product((-1, 1), (-0.7, 0.4)):
        if rng.random() < 0.6:
            start = points[(points @ (outward, down)).argmax()]
            end = start + len(mask) * np.array([outward * rng.uniform(0.04, 0.2), rng.uniform(-0.14, 0)])
            cv2.line(straps, start.tolist(), end.astype(int).tolist(), (255,), width, cv2.LINE_AA)
    colour = np.median(pixels[mask], 0) if rng.random() < 0.5 else np.full(3, rng.uniform(170, 245))
    opacity = (cv2.GaussianBlur(straps, (0, 0), 0.5) * ~mask)[..., None] * (rng.uniform(0.7, 1) / 255)
    return (pixels + opacity * (colour - pixels)).astype(np.uint8), mask | (straps > 80)
