"""A detector and the segmenter together: where the faces are, and what is on each."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from data_synth.landmarks import Points, five_points, transform
from unmask.conventions import Pixels
from unmask.devices import Runtime
from unmask.faces.any_roll import find_turned, first_views
from unmask.faces.detector import Detector
from unmask.faces.face import LABELS, WITHOUT_MASK, Face, FaceFinder, main_face
from unmask.faces.frame import Frame
from unmask.networks.segmenter import NO_FACE, Segmenter

BATCH = 16
MISFRAMED = 0.12  # the fraction by which a box may fall short of the face
MISTURNED = 0.35  # radians between a frame and the landmarks found in it
REREADS = 3  # enough for a quarter turn, then the rest of the roll, then the size
SURE_UPRIGHT = 0.7
EITHER_WAY_UP = (0.5, 0, 0.5, 0, 0)
SURE_SCORE = 0.8  # upside down, a mask passes for a forehead, but the detector's score then stays under this
LEAST_TURNED = 0.65  # the score that a face needs in a turned view, where more of the finds are false
TURNED_MARGIN = 0.1  # by which a turned view must beat an upright one, as most photos are upright


@dataclass(frozen=True)
class FaceAnalysis:
    """The segmenter's view of one face."""

    frame: Frame
    mask_probability: np.ndarray  # (S, S), in `frame`
    landmarks: Points  # (68, 2) in the photo; guessed where a mask hides them
    label_probabilities: np.ndarray  # over LABELS
    sticker_probability: float = 0  # that the mask was pasted onto the photo
    front_probability: np.ndarray | None = None  # (S, S): of glasses, a hand or an ear, which are to be kept
    roll_probabilities: Sequence[float] = (1, 0, 0, 0, 0)  # of each clockwise quarter turn in `frame`, and of no face

    @property
    def is_upright(self) -> bool:
        """Whether `frame` surely holds an upright face. If not, nothing else here can be trusted."""
        return self.roll_probabilities[0] > SURE_UPRIGHT and _roll_from(self.frame, self.landmarks) < 2 * MISTURNED

    @property
    def stands(self) -> bool:
        """Whether the face is also about upright in the photo."""
        return self.is_upright and abs(self.frame.angle) < np.pi / 4

    @property
    def bare_probability(self) -> float:
        return float(self.label_probabilities[LABELS.index(WITHOUT_MASK)])

    @property
    def label(self) -> str:
        return LABELS[self.label_probabilities.argmax()]

    def relabel(self, face: Face) -> Face:
        return replace(face, label=self.label, probabilities=self.label_probabilities)

    def righted(self, face: Face) -> Face:
        """With these landmarks, if the detector's had the face the wrong way up."""
        is_wrong = self.is_upright and _roll_from(Frame.of_detection(face), self.landmarks) > np.pi / 4
        return replace(face, points=five_points(self.landmarks)) if is_wrong else face


type Survey = list[tuple[Face, FaceAnalysis | None]]


def _roll_from(frame: Frame, landmarks: Points) -> float:
    """Radians, either way."""
    return float(abs(np.angle(np.exp(1j * (Frame.of_detection(Face.around(landmarks)).angle - frame.angle)))))


def _reframed(face: Face, analysis: FaceAnalysis) -> Face | None:
    """The face as it should have been given, if the segmenter found it otherwise."""
    if quarters := int(np.argmax(analysis.roll_probabilities[:NO_FACE])):
        centre = face.box.reshape(2, 2).mean(0)
        turn = cv2.getRotationMatrix2D(centre.tolist(), -90 * quarters, 1)
        return replace(face, points=transform(face.points, turn))
    better = Face.around(analysis.landmarks)
    is_off = better.size > (1 + MISFRAMED) * face.size or _roll_from(analysis.frame, analysis.landmarks) > MISTURNED
    return better if is_off and better.size < 2 * face.size else None


class FaceAnalyser:
    def __init__(
        self, detector: FaceFinder | None = None, segmenter: str | Path | None = None, runtime: Runtime | None = None
    ) -> None:
        """By default the shipped detector and segmenter; `segmenter` is a model folder."""
        self.runtime, self.weights = runtime or Runtime(), segmenter
        self.detector = detector or Detector(runtime=self.runtime)

    @functools.cached_property
    def segmenter(self) -> Segmenter:
        return self.runtime.prepare(Segmenter.from_pretrained(self.weights))

    def find(self, photos: list[Pixels]) -> list[list[Face]]:
        """Each photo's faces. Where the detector does not tell how a mask is worn, the segmenter does."""
        found = self.detector(photos)
        unlabelled = [(x, face) for x, faces in zip(photos, found, strict=True) for face in faces if not face.label]
        analyses = iter(self.read(unlabelled))
        return [[face if face.label else next(analyses).relabel(face) for face in faces] for faces in found]

    def read(self, faces: Sequence[tuple[Pixels, Face]]) -> list[FaceAnalysis]:
        """Detectors differ in how they box a face, and may mistake its roll; it is then read again in a new frame."""
        analyses, pending = self._read(faces), {index: face for index, (_, face) in enumerate(faces)}
        for _ in range(REREADS):
            better = {index: _reframed(face, analyses[index]) for index, face in pending.items()}
            pending = {index: face for index, face in better.items() if face}
            for index, analysis in zip(
                pending, self._read([(faces[i][0], x) for i, x in pending.items()]), strict=True
            ):
                analyses[index] = analysis
        return analyses

    def _read(self, faces: Sequence[tuple[Pixels, Face]]) -> list[FaceAnalysis]:
        analyses = []
        for first in range(0, len(faces), BATCH):
            batch, size = faces[first : first + BATCH], self.segmenter.size
            frames = [Frame.of_detection(face) for _, face in batch]
            crops = [frame.crop(pixels, size) for frame, (pixels, _) in zip(frames, batch, strict=True)]
            with self.runtime.inference():
                x = self.segmenter(self.runtime.images(crops))
            maps = x.mask[:, 0].sigmoid(), x.front[:, 0].sigmoid()
            outputs = (*maps, x.landmarks, x.wear.softmax(1), x.sticker.sigmoid(), x.roll.softmax(1))
            for (pixels, _), frame, mask, front, points, wear, sticker, roll in zip(
                batch, frames, *(output.cpu().numpy() for output in outputs), strict=True
            ):
                points = transform(points, cv2.invertAffineTransform(frame.matrix(size)))
                mask = mask * frame.inside(pixels.shape, size)
                analyses.append(FaceAnalysis(frame, mask, points, wear, sticker, front, roll.tolist()))
        return analyses

    def main_faces(self, photos: list[Pixels]) -> list[tuple[Face, FaceAnalysis] | None]:
        """Each portrait's subject; None where there is no face."""
        mains = [main_face(faces, x) if faces else None for x, faces in zip(photos, self.find(photos), strict=True)]
        analyses = iter(self.read([(x, face) for x, face in zip(photos, mains, strict=True) if face]))
        return [(face, next(analyses)) if face else None for face in mains]

    def survey(self, photos: list[Pixels], smallest: float) -> list[Survey]:
        """Each photo's faces with their analyses; None for a face under `smallest` pixels.

        A photo in which nobody surely stands upright may have lost its EXIF tag, so it is searched turned too.
        """
        surveys = self._survey(photos, self.find(photos), smallest)
        if not self.segmenter.roll:  # nothing would tell a true find from a false one
            return surveys
        for index, pixels in enumerate(photos):
            best = max((face.score for face, x in surveys[index] if x and x.stands), default=0)
            if best < SURE_SCORE:
                least = max(best + TURNED_MARGIN, LEAST_TURNED)
                (found,) = find_turned(self.find, [pixels], (2,) if best else (1, 2, 3))
                (turned,) = self._survey([pixels], [[x for x in found if x.score > least]], smallest)
                surveys[index] = _joined(*_doubted(surveys[index], turned) if best else (surveys[index], turned))
        return surveys

    def _survey(self, photos: list[Pixels], found: list[list[Face]], smallest: float) -> list[Survey]:
        large = [(x, face) for x, faces in zip(photos, found, strict=True) for face in faces if face.size >= smallest]
        analyses = iter(self.read(large))
        read = [[(face, next(analyses) if face.size >= smallest else None) for face in faces] for faces in found]
        return [[(x.righted(face) if x else face, x) for face, x in survey] for survey in read]


def _doubted(first: Survey, turned: Survey) -> tuple[Survey, Survey]:
    """A mask passes for hair the other way up, and hair for a mask. So a bare view only casts doubt on a face."""
    bare = [face for face, x in turned if x and x.is_upright and x.label == WITHOUT_MASK]

    def is_disputed(face: Face) -> bool:
        return len(bare) not in first_views([*bare, face])

    return (
        [(f, replace(x, roll_probabilities=EITHER_WAY_UP) if x and is_disputed(f) else x) for f, x in first],
        [(face, x) for face, x in turned if x and x.label != WITHOUT_MASK],
    )


def _joined(first: Survey, turned: Survey) -> Survey:
    """One view of each face, those that the segmenter is sure of first. A turned view counts only if it is sure."""
    if not any(x and x.is_upright for _, x in turned):
        return first
    sure: Survey = [(face, x) for face, x in first + turned if x and x.is_upright]
    views = sorted(sure, key=lambda entry: -entry[0].score) + [(f, x) for f, x in first if not (x and x.is_upright)]
    return [views[index] for index in first_views([face for face, _ in views])]
