"""A photo's main face, and the mask that is put on it."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from data_synth import draw_mask
from data_synth.landmarks import Points
from data_synth.render import choose_mask
from data_synth.stickers import paste_sticker
from unmask.conventions import Pixels, seed_of
from unmask.errors import UnmaskError
from unmask.faces.face import UPRIGHT_POINTS, Face
from unmask.io.images import read_pixels
from unmask.io.registry import sha256
from unmask.recognition.interface import TEMPLATES

type Source = Path | bytes | Pixels  # bytes are an aligned chip from a packed set
LARGEST_CHIP = 2048


class Masks(NamedTuple):
    seed: int
    pasted: bool  # flat cut-outs, as MaskTheFace makes them, in place of worn ones


@dataclass(frozen=True)
class Subject:
    source: Source
    digest: str
    landmarks: Points | None = None
    wears_mask: bool = False
    problem: str | None = None

    @property
    def is_aligned(self) -> bool:
        return isinstance(self.source, bytes)

    @property
    def alignment(self) -> Points | None:
        """The points by which chips are cut from the photo as it came."""
        return chip_face(self.read()).points if self.is_aligned else self.landmarks

    def read(self) -> Pixels:
        return read_source(self.source)

    def seed(self, seed: int) -> int:
        return seed_of(seed, self.digest)

    def mask_style(self, masks: Masks) -> str | None:
        return None if masks.pasted else choose_mask(np.random.default_rng([self.seed(masks.seed), 0]))[0]

    def masked(self, masks: Masks) -> Pixels:
        assert self.landmarks is not None
        rng = np.random.default_rng([self.seed(masks.seed), 1])
        if masks.pasted:
            return paste_sticker(self.read(), self.landmarks, rng)[0]
        return draw_mask(self.read(), self.landmarks, rng, self.mask_style(masks), "proper").pixels


def read_source(source: Source) -> Pixels:
    if not isinstance(source, bytes):
        return read_pixels(source)
    try:
        image = Image.open(io.BytesIO(source), formats=("JPEG", "PNG", "BMP"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UnmaskError("it is not a JPEG, PNG or BMP picture") from error
    if image.width != image.height or image.width > LARGEST_CHIP:
        raise UnmaskError(f"it is {image.width}x{image.height}, not a square chip of up to {LARGEST_CHIP} px")
    return read_pixels(image)


def digest_of(source: Path | bytes) -> str:
    return f"chip {hashlib.sha256(source).hexdigest()}" if isinstance(source, bytes) else sha256(source)


def chip_face(chip: Pixels) -> Face:
    """The face of an ArcFace chip, which needs no detector."""
    points = TEMPLATES["arcface"] * len(chip)
    side = np.ptp(points[:, 1]) / np.ptp(UPRIGHT_POINTS[:, 1])
    corner = points.mean(0) - side * UPRIGHT_POINTS.mean(0)
    return Face(np.r_[corner, corner + side], points)
