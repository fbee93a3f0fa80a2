"""The holes of one frame, where one face may be passing in front of another."""

import cv2
import numpy as np

from data_synth.landmarks import Points
from unmask.conventions import Mask
from unmask.faces.frame import Region
from unmask.faces.holes import Framing, Hole, given_holes, predicted_hole, without_overlap
from unmask.video.motion import separation
from unmask.video.smoothing import Subject
from unmask.video.tracking import Moment

OVERLAPPING, NEARBY = 0.7, 1.5  # separations
CLEARER = 0.15  # in visibility


def holes_of(
    moment: Moment, subjects: list[Subject], grow: float | None, framing: Framing
) -> list[tuple[Subject | None, Hole]]:
    """Each with its face; a part of a user's mask may have none."""
    read = [(x, x.analysis) for x in subjects if x.analysis]
    if moment.given is not None:
        owned = given_holes(moment.given, [analysis for _, analysis in read], framing)
        return [(None if place is None else read[place][0], hole) for place, hole in owned]
    found = {
        subject.track: (subject, analysis, hole)
        for subject, analysis in read
        if subject.is_masked
        and subject.is_upright
        and (hole := predicted_hole(analysis, moment.frame.shape, grow, framing))
    }
    for back, _, hole in found.values():
        for front, analysis in read:
            if is_in_front(front, back):
                hole.opacity[face_over(analysis.landmarks, hole.region)] = 0
                if front.track in found:
                    cover, taken = found[front.track][2], np.zeros(moment.frame.shape, bool)
                    taken[cover.region] = cover.opacity > 0
                    hole.opacity[taken[hole.region]] = 0
    holes = without_overlap([hole for *_, hole in found.values()], [analysis for _, analysis, _ in found.values()])
    return [(subject, hole) for (subject, *_), hole in zip(found.values(), holes, strict=True)]


def is_in_front(front: Subject, back: Subject) -> bool:
    """Of faces that are only side by side, neither is."""
    apart, clearer = separation(front.face, back.face), front.visibility - back.visibility
    return (apart < OVERLAPPING and clearer > 0) or (apart < NEARBY and clearer > CLEARER)


def face_over(landmarks: Points, region: Region) -> Mask:
    """Where in a region the face lies, from brows to chin."""
    rows, columns = region
    hull = cv2.convexHull((landmarks - (columns.start, rows.start)).round().astype(np.int32))
    return (
        cv2.fillConvexPoly(np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.uint8), hull, (1,)) > 0
    )
