"""A detector and the segmenter together: where the faces are, and what is on each."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from data_synth.landmarks import Points, transform
from unmask.conventions import Pixels
from unmask.devices import Runtime
from unmask.faces.detector import Detector
from unmask.faces.face import LABELS, WITHOUT_MASK, Face, FaceFinder, main_face
from unmask.faces.frame import Frame
from unmask.networks.segmenter import Segmenter

BATCH = 16
MISFRAMED = 0.12  # the fraction by which a box may fall short of the face


@dataclass(frozen=True)
class FaceAnalysis:
    """The segmenter's view of one face."""

    frame: Frame
    mask_probability: np.ndarray  # (S, S), in `frame`
    landmarks: Points  # (68, 2) in the photo; guessed where a mask hides them
    label_probabilities: np.ndarray  # over LABELS
    sticker_probability: float = 0  # that the mask was pasted onto the photo

    @property
    def bare_probability(self) -> float:
        return float(self.label_probabilities[LABELS.index(WITHOUT_MASK)])

    @property
    def label(self) -> str:
        return LABELS[self.label_probabilities.argmax()]

    def relabel(self, face: Face) -> Face:
        return replace(face, label=self.label, probabilities=self.label_probabilities)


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
        """Detectors differ in how they box a face; where the landmarks call for another frame, it is read again."""
        analyses = self._read(faces)
        better = [Face.around(analysis.landmarks) for analysis in analyses]
        again = [i for i, (_, face) in enumerate(faces) if 1 + MISFRAMED < better[i].size / face.size < 2]
        for index, analysis in zip(again, self._read([(faces[i][0], better[i]) for i in again]), strict=True):
            analyses[index] = analysis
        return analyses

    def _read(self, faces: Sequence[tuple[Pixels, Face]]) -> list[FaceAnalysis]:
        analyses = []
        for first in range(0, len(faces), BATCH):
            batch, size = faces[first : first + BATCH], self.segmenter.size
            frames = [Frame.of_detection(face) for _, face in batch]
            crops = [frame.crop(pixels, size) for frame, (pixels, _) in zip(frames, batch, strict=True)]
            with self.runtime.inference():
                logits, landmarks, wear, sticker, *_ = self.segmenter(self.runtime.images(crops))
            outputs = (x.cpu().numpy() for x in (logits[:, 0].sigmoid(), landmarks, wear.softmax(1), sticker.sigmoid()))
            for (pixels, _), frame, probability, points, probabilities, pasted in zip(
                batch, frames, *outputs, strict=True
            ):
                points = transform(points, cv2.invertAffineTransform(frame.matrix(size)))
                analyses.append(
                    FaceAnalysis(frame, probability * frame.inside(pixels.shape, size), points, probabilities, pasted)
                )
        return analyses

    def main_faces(self, photos: list[Pixels]) -> list[tuple[Face, FaceAnalysis] | None]:
        """Each portrait's subject; None where there is no face."""
        mains = [main_face(faces, x) if faces else None for x, faces in zip(photos, self.find(photos), strict=True)]
        analyses = iter(self.read([(x, face) for x, face in zip(photos, mains, strict=True) if face]))
        return [(face, next(analyses)) if face else None for face in mains]

    def survey(self, photos: list[Pixels], smallest: float) -> list[list[tuple[Face, FaceAnalysis | None]]]:
        """Each photo's faces with their analyses; None for a face under `smallest` pixels."""
        found = self.find(photos)
        large = [(x, face) for x, faces in zip(photos, found, strict=True) for face in faces if face.size >= smallest]
        analyses = iter(self.read(large))
        return [[(face, next(analyses) if face.size >= smallest else None) for face in faces] for faces in found]
