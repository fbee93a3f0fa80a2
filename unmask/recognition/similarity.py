"""How near a recogniser puts each result to its truth: the `identity` metric of `unmask report`."""

from collections.abc import Sequence

from unmask.conventions import Mask, Pixels
from unmask.devices import Runtime
from unmask.evaluation.catalog import Score
from unmask.faces.face import Face, main_face
from unmask.faces.finder import FaceAnalyser
from unmask.recognition.interface import Recognizer


class IdentitySimilarity:
    """Every result is aligned by the truth's landmarks, so that rows differ only in their pixels."""

    def __init__(self, recognizer: Recognizer, device: str = "auto") -> None:
        self.recognizer, self.name = recognizer, recognizer.name
        self.analyser = FaceAnalyser(runtime=Runtime(device, tuned=False))

    def __call__(self, results: Sequence[Pixels], truth: Pixels, hole: Mask | None) -> list[Score]:
        faces = [face for face in self.analyser.find([truth])[0] if hole is None or _touches(face, hole)]
        if not faces:
            return ["no face was found in the truth" + " at the hole" * (hole is not None)] * len(results)
        (analysis,) = self.analyser.read([(truth, main_face(faces, truth))])
        *found, real = self.recognizer([self.recognizer.chip(x, analysis.landmarks) for x in (*results, truth)])
        return [float(embedding @ real) for embedding in found]


def _touches(face: Face, hole: Mask) -> bool:
    left, top, right, bottom = face.box.clip(0).astype(int)
    return bool(hole[top:bottom, left:right].any())
