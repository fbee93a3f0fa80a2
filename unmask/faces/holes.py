"""What to fill: holes grown from the segmenter's outline, or divided from a user's own mask."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from data_synth.landmarks import CHIN, LEFT_EYE, NOSE_TIP, RIGHT_EYE, UPPER_LIP, Points, transform
from unmask.conventions import Mask
from unmask.faces.finder import FaceAnalysis
from unmask.faces.frame import Frame, Region

MASK_THRESHOLD = 0.4  # a tight outline brings the mask back; a loose one costs only a little skin
GROW = 0.024  # of the face's size, to take in a worn mask's rim and shadow
SURE_STICKER = 0.9  # taking a worn mask for a pasted one would leave its rim
STICKER_EDGE = (0.2, 0.3)  # the probabilities of mask between which a sticker's fill fades in
FRONT_EDGE = (0.45, 0.6)  # the probabilities of something in front between which the fill fades out
FEATHER = 0.012  # of the segmenter's frame
LEAST_AREA = 0.015
SMALLEST_FRAME = 96

Framing = Callable[[Points], Frame]


@dataclass(frozen=True)
class Hole:
    frame: Frame  # the inpainter's view
    region: Region
    opacity: np.ndarray  # of the fill over `region`, float32 from 0 to 1


def predicted_hole(analysis: FaceAnalysis, shape: tuple[int, ...], grow: float | None, framing: Framing) -> Hole | None:
    """The mask and its straps, grown by `grow` of the face's size. None if nothing on the face is mask.

    Without `grow`, a worn mask is grown by `GROW`, and a pasted one, which has no rim or shadow, not at all.
    """
    landmarks = transform(analysis.landmarks, analysis.frame.matrix(len(analysis.mask_probability)))
    kept = _own_mask(analysis.mask_probability, landmarks)
    if kept is None:
        return None
    if grow is None and analysis.sticker_probability > SURE_STICKER:
        depth = _sticker_depth(kept, analysis.mask_probability)
    else:
        depth = _grown_depth(kept, landmarks, GROW if grow is None else grow)
    if analysis.front_probability is not None:
        depth = np.minimum(depth, _depth_behind(analysis.front_probability * (1 - analysis.mask_probability)))
    region = analysis.frame.region(shape)
    opacity = analysis.frame.uncrop(depth.astype(np.float32), region).clip(0, 1)
    left, top, width, height = cv2.boundingRect((opacity > 0).view(np.uint8))
    if not width:
        return None
    tight = _region(region[1].start + left, region[0].start + top, width, height)
    return Hole(framing(analysis.landmarks), tight, opacity[top : top + height, left : left + width].copy())


def _own_mask(probability: np.ndarray, landmarks: Points) -> np.ndarray | None:
    """The solid uint8 outline of the mask that is on this face."""
    size = len(probability)
    _, parts, stats, _ = cv2.connectedComponentsWithStats((probability > MASK_THRESHOLD).view(np.uint8))
    lower_face = np.zeros((size, size), np.uint8)
    cv2.fillConvexPoly(lower_face, cv2.convexHull(landmarks[[*range(3, 14), NOSE_TIP]].astype(np.int32)), (1,))
    cv2.circle(lower_face, landmarks[CHIN].astype(int).tolist(), size // 12, (1,), -1)
    on_face = np.bincount(parts[lower_face > 0], minlength=len(stats))
    areas = stats[:, cv2.CC_STAT_AREA]
    body = on_face > 0.15 * areas
    body[0] = False
    if areas[body].sum() < LEAST_AREA * size**2:
        return None
    # Small pieces nearby are straps that hair has cut off; large ones are a neighbour's mask.
    near = np.bincount(parts[_distance_to(body[parts]) < size / 8], minlength=len(stats)) > 0
    kept = (body | (near & (areas < LEAST_AREA * size**2)))[parts].view(np.uint8)
    # Fabric has no narrow notches: they are prints or glare that the model took for something else.
    # The straps are left out meanwhile, since the cheek between two of them is no notch.
    fabric = cv2.morphologyEx(kept, cv2.MORPH_OPEN, _disc(size // 26))
    outlines, _ = cv2.findContours(
        cv2.morphologyEx(fabric, cv2.MORPH_CLOSE, _disc(size // 12)), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return cv2.drawContours(kept, outlines, -1, (1,), cv2.FILLED)


def _disc(width: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width | 1,) * 2)


def _sticker_depth(kept: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """As `_grown_depth`. The probabilities at the edge place it more finely than the segmenter's pixels do."""
    least, most = STICKER_EDGE
    return (np.maximum(probability * cv2.dilate(kept, None), cv2.erode(kept, None)) - least) / (most - least)


def _depth_behind(front_probability: np.ndarray) -> np.ndarray:
    """As `_grown_depth`: the fill stops at glasses, hands and ears, however far it is grown."""
    least, most = FRONT_EDGE
    return (most - front_probability) / (most - least)


def _grown_depth(kept: np.ndarray, landmarks: Points, grow: float) -> np.ndarray:
    """The fill's opacity, not yet cut to between 0 and 1, so that it can be enlarged smoothly."""
    size = len(kept)
    reach = grow * size / 1.5  # the frame is one and a half faces wide
    eyes = np.zeros_like(kept)
    for eye in (LEFT_EYE, RIGHT_EYE):
        cv2.fillConvexPoly(eyes, cv2.convexHull(landmarks[eye].round().astype(np.int32)), (1,))
    # Growing slows beside the eyes, which are the one part of the face that is known.
    reach = reach * np.clip(_distance_to(eyes > 0) / (0.05 * size), 0.3, 1)
    return (reach + 0.5 - _distance_to(kept > 0)) / (FEATHER * size) + 0.5


def given_holes(mask: Mask, analyses: list[FaceAnalysis], framing: Framing) -> list[tuple[int | None, Hole]]:
    """Every pixel of a user's mask, under the index of the face it lies on, or None where no face was found."""
    frames = [framing(analysis.landmarks) for analysis in analyses]
    mouths = [analysis.landmarks[UPPER_LIP] for analysis in analyses]
    owned: dict[int, list[np.ndarray]] = {}
    _, parts, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    for part in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable"):
        left, top, width, height = stats[part, :4].tolist()
        points = cv2.findNonZero((parts[_region(left, top, width, height)] == part).view(np.uint8)).reshape(-1, 2)
        points += (left, top)
        probes = points[:: 1 + len(points) // 2000]
        owners = [
            index
            for index, (frame, mouth) in enumerate(zip(frames, mouths, strict=True))
            if (np.abs(probes - frame.centre).max(1) < frame.side / 2).mean() > 0.5
            or np.abs(probes - mouth).max(1).min() < frame.side / 20
        ]
        if not owners:  # take the part for a mask on a face that was missed
            side = max(1.7 * width, 2.1 * height, SMALLEST_FRAME)
            mouths.append(np.array([left + width / 2, top + height / 2]))
            frames.append(Frame(mouths[-1] - (0, 0.12 * side), side, 0))
            owners = [len(frames) - 1]
        if len(owners) == 1:
            owned.setdefault(owners[0], []).append(points)
            continue
        nearest = _nearest_face(points, [mouths[i] for i in owners], [frames[i] for i in owners])
        for place in np.unique(nearest):
            owned.setdefault(owners[place], []).append(points[nearest == place])
    return [(i if i < len(analyses) else None, _hole_at(frames[i], np.vstack(x))) for i, x in sorted(owned.items())]


def without_overlap(holes: list[Hole], analyses: list[FaceAnalysis]) -> list[Hole]:
    """Where masks touch, each outline takes in some of the other. Give each pixel in both to one face.

    That is the one whose mouth is nearer and whose outline it lies deeper in, since a neighbour's reaches in by spurs.
    """
    holes = [replace(hole, opacity=hole.opacity.copy()) for hole in holes]
    mouths = [analysis.landmarks[UPPER_LIP] for analysis in analyses]
    for (first, first_mouth), (second, second_mouth) in itertools.combinations(zip(holes, mouths, strict=True), 2):
        rows, columns = (
            slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first.region, second.region, strict=True)
        )
        if rows.start >= rows.stop or columns.start >= columns.stop:
            continue
        a, b = (_opacity_over(hole, rows, columns) for hole in (first, second))
        both = (a > 0) & (b > 0)
        points = np.argwhere(both)[:, ::-1] + (columns.start, rows.start)
        nearest = np.argmin([_remoteness(points, *x) for x in ((first, first_mouth), (second, second_mouth))], 0)
        opacity = np.maximum(a[both], b[both])
        a[both], b[both] = opacity * (nearest == 0), opacity * (nearest == 1)
    return holes


def _remoteness(points: np.ndarray, hole: Hole, mouth: Points) -> np.ndarray:
    depth = _distance_to(np.pad(hole.opacity == 0, 1, constant_values=True))[1:-1, 1:-1]
    columns, rows = (points - (hole.region[1].start, hole.region[0].start)).T
    return (np.hypot(*(points - mouth).T) - depth[rows, columns]) / hole.frame.side


def _opacity_over(hole: Hole, rows: slice, columns: slice) -> np.ndarray:
    """A view of the hole's opacity over these rows and columns of the photo."""
    top, left = (span.start for span in hole.region)
    return hole.opacity[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]


def _nearest_face(points: np.ndarray, mouths: list[Points], frames: list[Frame]) -> np.ndarray:
    """For each point, the index of the face whose mouth is nearest, by that face's own size."""
    return np.argmin([np.hypot(*(points - x).T) / frame.side for x, frame in zip(mouths, frames, strict=True)], 0)


def _hole_at(frame: Frame, points: np.ndarray) -> Hole:
    left, top, width, height = cv2.boundingRect(points)
    opacity = np.zeros((height, width), np.float32)
    opacity[points[:, 1] - top, points[:, 0] - left] = 1
    return Hole(frame, _region(left, top, width, height), opacity)


def _region(left: int, top: int, width: int, height: int) -> Region:
    return slice(top, top + height), slice(left, left + width)


def _distance_to(mask: Mask) -> np.ndarray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)
