"""Holes as the pipeline cuts them round worn masks, for tuning a fill to a recogniser."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from data_synth import draw_outline
from data_synth.landmarks import Points
from data_synth.stickers import sticker_coverage
from unmask.conventions import Mask
from unmask.errors import UnmaskError
from unmask.faces.face import LABELS, Face
from unmask.faces.finder import FaceAnalysis
from unmask.faces.frame import Frame
from unmask.faces.holes import predicted_hole
from unmask.training.data.faces import load_faces
from unmask.training.data.holed_faces import HoledFaces

OUTLINE_SIZE = 128  # of the segmenter's view, which only sets how fine the outline is


class WornHoles:
    def __init__(self, pasted_fraction: float) -> None:
        if not 0 <= pasted_fraction <= 1:
            raise UnmaskError(f"examples.pasted_fraction must lie between 0 and 1, not {pasted_fraction}")
        self.pasted_fraction = pasted_fraction

    def __call__(self, shape: tuple[int, ...], landmarks: Points, rng: np.random.Generator) -> Mask:
        size = shape[0], shape[1]
        if rng.random() < self.pasted_fraction:
            return sticker_coverage(size, landmarks, rng) > 64
        # Real fabric stands off the face. An outline that followed the jaw would tell the generator who it is.
        loose = landmarks[27] + (landmarks - landmarks[27]) * np.exp(rng.normal(0.02, 0.04, 2))
        hole, frame = draw_outline(size, loose, rng), Frame.of_detection(Face.around(landmarks))
        seen = FaceAnalysis(frame, frame.crop(hole.astype(np.float32), OUTLINE_SIZE), landmarks, np.zeros(len(LABELS)))
        if grown := predicted_hole(seen, shape, None, Frame.of_landmarks):
            hole[grown.region] |= grown.opacity > 0
        return hole


def examples(
    data: Mapping[str, Any], size: int, pasted_fraction: float, rare_share: float = 0, parser: str | None = None
) -> tuple[HoledFaces, HoledFaces]:
    holes = WornHoles(pasted_fraction)
    training, validation = load_faces(size=size, parser=parser, **data)
    return HoledFaces(training, size, rare_share, draw_hole=holes), HoledFaces(validation, size, draw_hole=holes)
