"""From the strokes of brush and eraser to what must be filled again.

The found holes are always filled as `unmask sample` fills them. Each stroked face is then touched up on top of that,
since even one more dab in a hole can tip a method towards another mouth.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from data_synth.landmarks import MOUTH_LEFT, NOSE_TIP, Points
from unmask.conventions import Mask
from unmask.faces.finder import FaceAnalysis
from unmask.faces.frame import Frame, Region
from unmask.faces.holes import Hole, given_holes

REACH = 0.05  # of the frame's side: a fill is renewed this far from a stroke, and fades out over as much again
LARGE_CHANGE = 1 / 3  # of a found hole; beyond it, the first fill saw too much of the mask to be worth keeping
_SUBPIXEL_BITS = 4


class Stroke(NamedTuple):
    erases: bool
    width: float
    points: Sequence[Sequence[float]]  # x, y in the photo, from the corner of its first pixel


@dataclass(frozen=True)
class TouchUp:
    face: int | None  # None where no face was found
    hole: Hole  # its opacity is that of the new fill over the first
    added: Mask  # over the hole's region, as is the next
    erased: Mask

    def apply(self, mask: Mask) -> Mask:
        """Correct a mask of the whole photo, in place."""
        mask[self.hole.region] = mask[self.hole.region] & ~self.erased | self.added
        return mask


def rasterise(strokes: Sequence[Stroke], shape: tuple[int, ...]) -> tuple[Mask, Mask]:
    """The pixels that were last under the brush, and those last under the eraser."""
    marks = np.zeros(shape[:2], np.int8)
    for erases, width, points in strokes:
        line = ((np.array([points[0], *points]) - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
        cv2.polylines(marks, [line], False, (-1 if erases else 1,), max(1, round(width) - 1), shift=_SUBPIXEL_BITS)
    return marks > 0, marks < 0


def touch_ups(
    strokes: Sequence[Stroke], found: Mask, holes: Mapping[int, Hole], analyses: Sequence[FaceAnalysis]
) -> list[TouchUp]:
    """One for each face whose hole the strokes change. `holes` are by face, and `found` is all of them."""
    if not strokes:
        return []
    painted, erased = rasterise(strokes, found.shape)
    additions, results = defaultdict[int, list[Hole]](list), []
    for face, hole in _additions(painted, found, holes, analyses):
        if face is None:
            results.append(TouchUp(None, hole, hole.opacity > 0, np.zeros(hole.opacity.shape, bool)))
        else:
            additions[face].append(hole)
    for face in sorted({*holes, *additions}):
        own = [holes[face]] if face in holes else []
        region = _bounds([*own, *additions[face]])
        opacity = _opacity_over(region, own)
        added = (_opacity_over(region, additions[face]) > 0) | (painted[region] & (opacity > 0) & (opacity < 1))
        removed = erased[region] & (opacity > 0)
        if (changed := added | removed).any():
            frame = (own or additions[face])[0].frame
            if changed.sum() < LARGE_CHANGE * opacity.sum():
                landmarks = analyses[face].landmarks - (region[1].start, region[0].start)
                opacity *= _renewal(changed, landmarks, REACH * frame.side)
            results.append(TouchUp(face, Hole(frame, region, np.maximum(opacity, added) * ~removed), added, removed))
    return results


def _additions(
    painted: Mask, found: Mask, holes: Mapping[int, Hole], analyses: Sequence[FaceAnalysis]
) -> Iterator[tuple[int | None, Hole]]:
    """The paint outside the found holes, by face. A patch that touches faces goes to none but them."""
    count, patches = cv2.connectedComponents(painted.view(np.uint8))
    touched = defaultdict[int, list[int]](list)
    for face, analysis in enumerate(analyses):
        region = analysis.frame.region(painted.shape)
        outline = np.zeros(painted[region].shape, np.uint8)
        landmarks = analysis.landmarks - (region[1].start, region[0].start)
        labels = patches[region][_fill_hull(outline, landmarks)]
        if hole := holes.get(face):
            labels = np.r_[labels, patches[hole.region][hole.opacity > 0]]
        for patch in np.unique(labels):
            touched[patch].append(face)
    groups = defaultdict[tuple[int, ...], list[int]](list)
    for patch in range(1, count):
        groups[tuple(touched[patch] or range(len(analyses)))].append(patch)
    for faces, members in groups.items():
        paint = np.isin(np.arange(count), members)[patches] & ~found
        for place, hole in given_holes(paint, [analyses[face] for face in faces], Frame.of_landmarks):
            yield None if place is None else faces[place], hole


def _renewal(changed: Mask, landmarks: Points, reach: float) -> np.ndarray:
    """From 0 to 1: all near the change, and none on the mouth and the tip of the nose."""
    mouth = _fill_hull(np.zeros(changed.shape, np.uint8), np.vstack([landmarks[MOUTH_LEFT:], landmarks[NOSE_TIP]]))
    to_change, to_mouth = (cv2.distanceTransform((~x).view(np.uint8), cv2.DIST_L2, 5) / reach for x in (changed, mouth))
    return np.minimum(2 - to_change, 2 * to_mouth - 1).clip(0, 1)


def _fill_hull(canvas: np.ndarray, points: Points) -> Mask:
    return cv2.fillConvexPoly(canvas, cv2.convexHull(points.round().astype(np.int32)), (1,)) > 0


def _bounds(holes: Sequence[Hole]) -> Region:
    rows, columns = (
        slice(min(span.start for span in spans), max(span.stop for span in spans))
        for spans in zip(*(hole.region for hole in holes), strict=True)
    )
    return rows, columns


def _opacity_over(region: Region, holes: Sequence[Hole]) -> np.ndarray:
    """Of holes that lie within the region, and share no pixel."""
    opacity = np.zeros([span.stop - span.start for span in region], np.float32)
    for hole in holes:
        within = (slice(x.start - at.start, x.stop - at.start) for x, at in zip(hole.region, region, strict=True))
        opacity[*within] += hole.opacity
    return opacity
