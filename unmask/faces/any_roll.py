"""Faces that lie on their side or upside down, for detectors that know only upright ones."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from data_synth.landmarks import Points
from unmask.conventions import Pixels
from unmask.faces.detector import Detector
from unmask.faces.face import Face, FaceFinder


class AnyRollDetector(Detector):
    """Looks at all four quarter turns of a photo. Of the views of one face, the best score says which way is up."""

    def __call__(self, photos: list[Pixels]) -> list[list[Face]]:
        found = [sorted(x, key=lambda face: -face.score) for x in find_turned(super().__call__, photos, range(4))]
        return [[faces[index] for index in first_views(faces)] for faces in found]


def find_turned(find: FaceFinder, photos: list[Pixels], turns: Iterable[int]) -> list[list[Face]]:
    """Each photo's faces in all of those quarter turns of it; one face may be there several times."""
    found: list[list[Face]] = [[] for _ in photos]
    for quarters in turns:
        views = [np.ascontiguousarray(np.rot90(pixels, quarters)) for pixels in photos]
        for faces, view, seen in zip(found, views, find(views), strict=True):
            faces += [turned_back(face, view.shape, quarters) for face in seen]
    return found


def turned_back(face: Face, shape: tuple[int, ...], quarters: int) -> Face:
    """From `np.rot90(photo, quarters)`, which has this shape, into the photo's pixels."""

    def back(points: Points) -> Points:
        for turn in range(quarters):
            points = np.column_stack([shape[turn % 2] - points[:, 1], points[:, 0]])
        return points

    return replace(face, box=np.sort(back(face.box.reshape(2, 2)), 0).ravel(), points=back(face.points))


def first_views(faces: Sequence[Face]) -> list[int]:
    """Non-maximum suppression in the given order, without votes, since landmarks of different turns have no mean."""
    boxes = np.array([face.box for face in faces]).reshape(-1, 4)
    areas, kept = (boxes[:, 2:] - boxes[:, :2]).prod(1), list[int]()
    for index, box in enumerate(boxes):
        shared = (np.minimum(boxes[kept, 2:], box[2:]) - np.maximum(boxes[kept, :2], box[:2])).clip(0).prod(1)
        if (shared < 0.5 * np.minimum(areas[kept], areas[index])).all():
            kept.append(index)
    return kept
