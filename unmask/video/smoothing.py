"""Steadying each face over the frames before and after it, which flow brings into line, so that nothing lags."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, count

import cv2
import numpy as np

from unmask.faces.face import WITHOUT_MASK, Face
from unmask.faces.finder import FaceAnalysis
from unmask.faces.outcomes import is_bare
from unmask.video.motion import Motion
from unmask.video.traces import has_outline
from unmask.video.tracking import Moment, Sighting, Track

# In frames.
REACH, LANDMARK_SIGMA, OUTLINE_SIGMA = 6, 3, 1.5


@dataclass(frozen=True)
class Subject:
    """One face in one frame, steadied."""

    track: int
    face: Face
    motion: Motion  # from the frame before
    is_masked: bool
    analysis: FaceAnalysis | None  # None if it is too small
    visibility: float  # about 1, and lower as the face is covered
    is_upright: bool = False


@dataclass(frozen=True)
class _Neighbour:
    offset: int  # in frames
    sighting: Sighting
    to_now: Motion


def smoothed(moments: Iterable[Moment], first_track: int = 0) -> Iterator[tuple[Moment, list[Subject]]]:
    """Each moment with its faces. New tracks are numbered from `first_track`."""
    past: deque[dict[Track, Sighting]] = deque(maxlen=REACH)
    coming: deque[Moment | None] = deque()
    numbers = count(first_track)
    for latest in chain(moments, [None] * REACH):
        coming.append(latest)
        if len(coming) > REACH and (now := coming.popleft()):
            future, subjects = [moment.sightings for moment in coming if moment], []
            for track, sighting in now.sightings.items():
                seen = [x for x in _neighbours(track, sighting, reversed(past), future) if not x.sighting.blind]
                if seen and seen[0].offset <= 0 <= seen[-1].offset:
                    track.number = next(numbers) if track.number is None else track.number
                    subjects.append(_steady(track.number, sighting, seen))
            past.append(now.sightings)
            yield now, sorted(subjects, key=lambda subject: subject.track)


def _neighbours(
    track: Track, now: Sighting, past: Iterable[dict[Track, Sighting]], future: Iterable[dict[Track, Sighting]]
) -> list[_Neighbour]:
    """The unbroken run of sightings round this one, in order."""
    run = deque([_Neighbour(0, now, Motion())])
    for sightings in past:
        if track not in sightings:
            break
        run.appendleft(_Neighbour(run[0].offset - 1, sightings[track], run[0].to_now @ run[0].sighting.motion))
    for sightings in future:
        if track not in sightings:
            break
        run.append(_Neighbour(run[-1].offset + 1, sightings[track], run[-1].to_now @ sightings[track].motion.inverse))
    return list(run)


def _steady(number: int, now: Sighting, seen: list[_Neighbour]) -> Subject:
    visibility = float(np.average([x.sighting.likeness for x in seen], 0, _gaussian([x.offset for x in seen], 2)))
    read = [(x, x.sighting.analysis) for x in seen if x.sighting.analysis]
    if now.analysis is None or not read:
        return Subject(number, now.face, now.motion, now.face.label != WITHOUT_MASK, None, visibility)
    votes = {x.offset: not is_bare(x.sighting.face, analysis) for x, analysis in read}
    is_masked = wears_mask(votes)
    # A frame in which the segmenter failed has no say.
    agreeing = [(x, analysis) for x, analysis in read if votes[x.offset] == is_masked and analysis.is_upright]
    trusted = [(x, analysis) for x, analysis in agreeing if not is_masked or has_outline(analysis)] or agreeing
    if not trusted:
        return Subject(number, now.face, now.motion, is_masked, now.analysis, visibility)
    offsets = [x.offset for x, _ in trusted]
    weights = _gaussian(offsets, LANDMARK_SIGMA) * [0.05 if x.sighting.coasted else 1 for x, _ in trusted]
    landmarks = np.average([x.to_now(analysis.landmarks) for x, analysis in trusted], 0, weights)
    nearest, analysis = min(trusted, key=lambda found: abs(found[0].offset))
    analysis = replace(
        analysis,
        frame=nearest.to_now.move_frame(analysis.frame),
        landmarks=landmarks,
        sticker_probability=min(x.sticker_probability for _, x in trusted),
    )
    if is_masked and (now.blind or not now.coasted):  # the neighbours' outlines would reach over what covers it
        analysis = replace(analysis, mask_probability=_outline(analysis, trusted, _gaussian(offsets, OUTLINE_SIGMA)))
    return Subject(number, now.face, now.motion, is_masked, analysis, visibility, is_upright=True)


def wears_mask(votes: dict[int, bool]) -> bool:
    """By the majority, which keeps the frame at which a mask comes off; a gap between masked frames is closed too."""
    before, after = (sum(vote for offset, vote in votes.items() if side * offset > 0) for side in (-1, 1))
    return 2 * sum(votes.values()) >= len(votes) or min(before, after) >= 2


def _gaussian(offsets: list[int], sigma: float) -> np.ndarray:
    weights = np.exp(-0.5 * (np.array(offsets) / sigma) ** 2)
    return weights / weights.sum()


def _outline(now: FaceAnalysis, trusted: list[tuple[_Neighbour, FaceAnalysis]], weights: np.ndarray) -> np.ndarray:
    """The neighbours' mean probability of mask, and never less than this frame's own."""
    size = len(now.mask_probability)
    mean, into = np.zeros_like(now.mask_probability), Motion.of_crop(now.frame, size)
    for (neighbour, analysis), weight in zip(trusted, weights.tolist(), strict=True):
        if weight > 0.01:
            warp = into @ neighbour.to_now @ Motion.of_crop(analysis.frame, size).inverse
            mean += weight * cv2.warpAffine(analysis.mask_probability, warp.matrix, (size, size))
    return np.maximum(mean, now.mask_probability)
