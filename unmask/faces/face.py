"""What is known of one face, in the upright photo's pixels."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from data_synth.landmarks import Points, five_points
from unmask.conventions import Pixels

LABELS = ("with_mask", "without_mask", "mask_weared_incorrect")
WITH_MASK, WITHOUT_MASK, WORN_WRONGLY = LABELS


@dataclass(frozen=True)
class Face:
    box: Points  # x0, y0, x1, y1
    points: Points  # (5, 2): eyes, nose tip, mouth corners
    score: float = 1.0
    label: str | None = None  # None from a detector that does not tell
    probabilities: np.ndarray | None = None  # of each of LABELS, if it is a face

    @property
    def size(self) -> float:
        return float((self.box[2:] - self.box[:2]).max())

    @classmethod
    def around(cls, landmarks: Points) -> Face:
        """The face as a detector would give it, from forehead to chin."""
        (left, top), (right, bottom) = landmarks.min(0), landmarks.max(0)
        return cls(np.array([left, top - 0.2 * (bottom - top), right, bottom]), five_points(landmarks))

    def record(self) -> dict[str, Any]:
        box, points = (x.astype(float).round(1).tolist() for x in (self.box, self.points))
        record = {"box": box, "score": round(self.score, 4), "label": self.label, "landmarks": points}
        if self.probabilities is not None:
            record["chances"] = dict(zip(LABELS, self.probabilities.astype(float).round(4).tolist(), strict=True))
        return record


class FaceFinder(Protocol):
    def __call__(self, photos: list[Pixels]) -> list[list[Face]]:
        """The faces of each photo, best first."""


def main_face(faces: list[Face], pixels: Pixels) -> Face:
    """The subject of a portrait: large, sure and near the middle."""
    height, width = pixels.shape[:2]

    def prominence(face: Face) -> float:
        offset = np.hypot(*((face.box[:2] + face.box[2:]) / 2 - (width / 2, height / 2)))
        return face.size * face.score - 0.7 * offset

    return max(faces, key=prominence)
