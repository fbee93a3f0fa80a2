"""Following faces: the detector looks now and then, optical flow carries each face on, the segmenter reads every frame.

Frames are held back a little, so that a face which is found late is followed backwards too.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from unmask.conventions import Mask, Pixels
from unmask.faces.face import Face
from unmask.faces.finder import MISFRAMED, FaceAnalyser, FaceAnalysis
from unmask.faces.frame import Frame
from unmask.io.yuv import YuvFrame
from unmask.video.motion import CUT, JOLT, Motion, SceneChange, centre_of, follow, look_of, separation
from unmask.video.traces import Trace, has_outline

# In frames.
DETECT_EVERY, HELD_BACK = 6, 13
LONGEST_MISS, LONGEST_COAST, LONGEST_BLIND, LONGEST_ABSENCE = 250, 25, 3, 75
SURE_SCORE = 0.7  # one detection with less is followed only for `HELD_BACK` frames
NEAR, SAME_PLACE = 0.5, 0.3  # separations
ALIKE, SAME_LOOK, SAME_AFTER_JOLT = 0.5, 0.7, 0.9  # correlations of looks
PULL = 0.3  # of a followed box towards a detected one
SWERVE = 0.02  # of a face's size, from where its last motion would take it


@dataclass(eq=False)
class Track:
    look: np.ndarray
    detected: int  # the frame of its latest detection
    is_sure: bool
    number: int | None = None  # given in the order of appearance, once no earlier sighting can be added

    def learn(self, look: np.ndarray, rate: float) -> None:
        look = self.look + rate * (look - self.look)
        self.look = look / (np.linalg.norm(look) + 1e-6)


@dataclass
class Sighting:
    face: Face
    motion: Motion  # from the frame before
    likeness: float  # to the track's look; it falls as the face is covered
    coasted: int = 0  # frames since flow or the detector last placed it
    blind: int = 0  # of those, the latest in which its mask was not seen either
    analysis: FaceAnalysis | None = None  # None for a face that is too small
    trace: Trace | None = None


@dataclass
class Moment:
    number: int
    frame: YuvFrame
    pixels: Pixels  # what the models may see
    given: Mask | None = None  # the user's own mask
    sightings: dict[Track, Sighting] = field(default_factory=dict)


class Tracker:
    def __init__(self, analyser: FaceAnalyser, min_face: float, known: Mapping[int, Face] | None = None) -> None:
        """`known` are the first frame's faces by their tracks' numbers, when a clip is resumed."""
        self.analyser, self.min_face, self._known = analyser, min_face, known or {}
        self._shot: deque[Moment] = deque()
        self._lost: dict[Track, tuple[int, Sighting]] = {}  # when and where each was last seen
        self._searched, self._is_jolted = -1, False

    def __call__(self, moments: Iterable[Moment]) -> Iterator[Moment]:
        """The same moments, with their sightings."""
        change_in = SceneChange()
        for moment in moments:
            if (change := change_in(moment.pixels)) > CUT:
                yield from self._end_shot()
            self._is_jolted = change > JOLT  # perhaps a cut to someone else in the same room
            self._shot.append(moment)
            self._advance(moment)
            if len(self._shot) > HELD_BACK:
                yield self._shot.popleft()
        yield from self._end_shot()

    def _end_shot(self) -> Iterator[Moment]:
        if self._shot and self._searched < self._shot[-1].number:
            self._start_tracks(self._shot[-1], self._search(self._shot[-1]))
        self._lost.clear()
        while self._shot:
            yield self._shot.popleft()

    def _advance(self, now: Moment) -> None:
        before = self._shot[-2] if len(self._shot) > 1 else None
        earlier = before.sightings if before else {}
        for number, face in self._known.items():
            now.sightings[Track(look_of(now.pixels, face), now.number, True, number)] = Sighting(face, Motion(), 1)
        self._known = {}
        if before:
            now.sightings = {track: _step(track, x, x.motion, before, now) for track, x in earlier.items()}
        has_slipped = any(
            0 < x.coasted <= LONGEST_BLIND + 1 and x.face.size >= self.min_face for x in now.sightings.values()
        )
        is_due = not before or has_slipped or now.number - self._searched >= DETECT_EVERY
        strangers = self._search(now) if is_due else []
        for track, sighting in sorted(now.sightings.items(), key=lambda x: (-x[1].coasted, x[1].likeness)):
            missed = now.number - track.detected > (LONGEST_MISS if track.is_sure else HELD_BACK)
            if missed or _is_gone(track, sighting, now):
                self._lost[track] = now.number, now.sightings.pop(track)
        self._read(now, {track: earlier.get(track) for track in now.sightings})
        for track in [x for x, old in earlier.items() if old.coasted and x.detected == now.number]:
            self._follow_back(track)
        self._start_tracks(now, strangers)

    def _search(self, now: Moment) -> list[Face]:
        """Run the detector and correct the sightings by it. Gives the faces that belong to none."""
        self._searched, faces, tracks = now.number, self.analyser.find([now.pixels])[0], list(now.sightings)
        looks, costs = [look_of(now.pixels, face) for face in faces], np.full((len(faces), len(tracks)), 1e3)
        for i, j in np.ndindex(costs.shape):
            sighting = now.sightings[tracks[j]]
            apart, likeness = separation(faces[i], sighting.face), looks[i] @ tracks[j].look
            is_alike = likeness > (SAME_AFTER_JOLT if self._is_jolted else ALIKE)
            if (apart < 2 * NEAR and is_alike) if sighting.coasted else apart < NEAR:
                costs[i, j] = apart + 1 - likeness
        pairs = {i: j for i, j in zip(*linear_sum_assignment(costs), strict=True) if costs[i, j] < 1e3}
        for i, j in pairs.items():
            track, face = tracks[j], faces[i]
            sighting = now.sightings[track]
            if sighting.coasted:
                sighting.motion = Motion(1, complex(*centre_of(face) - centre_of(sighting.face))) @ sighting.motion
            else:
                face = _between(sighting.face, face, PULL)
            sighting.face, sighting.coasted, sighting.blind = face, 0, 0
            sighting.likeness = sighting.likeness or float(looks[i] @ track.look)
            track.learn(look_of(now.pixels, face), 0.4 if sighting.likeness > SAME_LOOK else 0.15)
            track.detected, track.is_sure = now.number, True
        return [face for i, face in enumerate(faces) if i not in pairs]

    def _start_tracks(self, now: Moment, faces: list[Face]) -> None:
        self._lost = {track: x for track, x in self._lost.items() if now.number - x[0] <= LONGEST_ABSENCE}
        for face in faces:
            for other, sighting in list(now.sightings.items()):
                if sighting.coasted and separation(face, sighting.face) < SAME_PLACE:
                    self._lost[other] = now.number, now.sightings.pop(other)
            if any(separation(face, x.face) < SAME_PLACE for x in now.sightings.values()):
                continue
            look = look_of(now.pixels, face)
            track = self._recognise(now.number, face, look) or Track(look, now.number, face.score >= SURE_SCORE)
            track.look, track.detected = look, now.number
            now.sightings[track] = Sighting(face, Motion(), 1)
            self._read(now, {track: None})
            self._follow_back(track)

    def _recognise(self, number: int, face: Face, look: np.ndarray) -> Track | None:
        """The track lately lost in this shot that the face looks like; less is asked where it was heading."""
        margins = {}
        for track, (at, old) in self._lost.items():
            start = centre_of(old.face)
            expected = start + (number - at) * (old.motion(start) - start)
            is_expected = np.linalg.norm(centre_of(face) - expected) < NEAR * old.face.size
            if is_expected or separation(face, old.face) < 1 + (number - at) / 5:
                needed = SAME_AFTER_JOLT if self._is_jolted else ALIKE if is_expected else SAME_LOOK
                margins[track] = float(track.look @ look) - needed
        best = max(margins, key=margins.__getitem__, default=None)
        if best is None or margins[best] < 0:
            return None
        del self._lost[best]
        return best

    def _follow_back(self, track: Track) -> None:
        guess = Motion()
        for later, earlier in pairwise(reversed(self._shot)):
            known, present = later.sightings.get(track), earlier.sightings.get(track)
            if known is None or (present and not present.coasted):
                return
            sighting = _step(track, known, guess, later, earlier)
            if _is_gone(track, sighting, earlier) or (present and sighting.coasted >= present.coasted):
                return
            guess = sighting.motion
            known.motion = sighting.motion = guess.inverse
            earlier.sightings[track] = sighting
            self._read(earlier, {track: known})

    def _read(self, moment: Moment, neighbours: Mapping[Track, Sighting | None]) -> None:
        """Run the segmenter on these tracks, each given with its sighting in the frame next to this one."""
        # A face that hovers about the limit must not be done in some frames and left in others.
        limits = {track: self.min_face * (0.7 if x and x.analysis else 1) for track, x in neighbours.items()}
        tracks = [track for track, limit in limits.items() if moment.sightings[track].face.size >= limit]
        analyses = self.analyser.read([(moment.pixels, moment.sightings[track].face) for track in tracks])
        for track, analysis in zip(tracks, analyses, strict=True):
            sighting = moment.sightings[track]
            if sighting.coasted:
                sighting.analysis = sighting.trace.find(moment.pixels, analysis) if sighting.trace else None
                sighting.blind *= not (sighting.analysis and has_outline(sighting.analysis))
                continue
            sighting.analysis, sighting.face = analysis, analysis.righted(sighting.face)
            sighting.trace = Trace.of(moment.pixels, analysis)
            if analysis.is_upright and analysis.frame.side > Frame.of_detection(sighting.face).side * (1 + MISFRAMED):
                sighting.face = replace(sighting.face, box=Face.around(analysis.landmarks).box)  # it was half hidden
                track.look = look_of(moment.pixels, sighting.face)
            if moment.number - track.detected > DETECT_EVERY:  # flow alone would drift
                sighting.face = _between(Face.around(analysis.landmarks), sighting.face, 0.95)
                track.learn(look_of(moment.pixels, sighting.face), 0.1)


def _step(track: Track, known: Sighting, guess: Motion, start: Moment, end: Moment) -> Sighting:
    """Where the face is at `end`, a frame next to `start`: by flow, or else by going on as it was."""
    centre = centre_of(known.face)
    if motion := follow(start.pixels, end.pixels, known.face, guess):
        face = motion.move_face(known.face)
        likeness = float(look_of(end.pixels, face) @ track.look)
        # Flow that swerves as a face is covered has been caught by what covers it.
        is_smooth = not known.coasted and np.linalg.norm(motion(centre) - guess(centre)) < SWERVE * face.size
        if likeness > SAME_LOOK or (is_smooth and likeness > 0.2):
            return Sighting(face, motion, likeness)
    motion = Motion(1, complex(*guess(centre) - centre))
    trace = known.trace and known.trace.moved(motion)
    return Sighting(motion.move_face(known.face), motion, 0, known.coasted + 1, known.blind + 1, trace=trace)


def _is_gone(track: Track, sighting: Sighting, moment: Moment) -> bool:
    """Out of the picture, unseen for too long, or behind another face."""
    box = sighting.face.box
    is_outside = (box[2:] <= 0).any() or (box[:2] >= moment.pixels.shape[1::-1]).any()
    is_behind = any(_hides(x, sighting) for other, x in moment.sightings.items() if other is not track)
    return bool(is_outside or is_behind or sighting.coasted > LONGEST_COAST or sighting.blind > LONGEST_BLIND)


def _hides(front: Sighting, back: Sighting) -> bool:
    if back.coasted and not front.coasted:
        return bool(np.linalg.norm(centre_of(front.face) - centre_of(back.face)) < SAME_PLACE * front.face.size)
    return separation(front.face, back.face) < SAME_PLACE


def _between(old: Face, new: Face, fraction: float) -> Face:
    """With the new one's label. A detector that has the face another way up is not believed."""
    points = old.points + fraction * (new.points - old.points)
    is_turned = (old.points[1] - old.points[0]) @ (new.points[1] - new.points[0]) <= 0
    return replace(new, box=old.box + fraction * (new.box - old.box), points=old.points if is_turned else points)
