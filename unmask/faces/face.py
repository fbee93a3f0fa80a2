"""What is known of one face, in the upright photo's pixels."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from data_synth.landmarks import Points, five_points, upright_axes
from unmask.conventions import Pixels

LABELS = ("with_mask", "without_mask", "mask_weared_incorrect")
WITH_MASK, WITHOUT_MASK, WORN_WRONGLY = LABELS
UPRIGHT_POINTS = np.array([(0.28, 0.38), (0.72, 0.38), (0.5, 0.58), (0.33, 0.75), (0.67, 0.75)])  # in a box of side 1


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
        five = five_points(landmarks)
        axes = upright_axes(five)
        low, high = (landmarks @ axes.T).min(0), (landmarks @ axes.T).max(0)
        low[1] -= 0.2 * (high[1] - low[1])
        centre, half = (low + high) / 2 @ axes, np.sqrt(((high - low) / 2) ** 2 @ axes**2)  # of the turned ellipse
        return cls(np.r_[centre - half, centre + half], five)

    @classmethod
    def upright(cls, box: Points) -> Face:
        """A face of which only the box is known."""
        return cls(box, box[:2] + UPRIGHT_POINTS * (box[2:] - box[:2]))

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
