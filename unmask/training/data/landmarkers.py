"""Landmarks for training photos that come without any."""

from collections.abc import Callable

import numpy as np

from data_synth.landmarks import Points, five_points
from unmask.conventions import Pixels
from unmask.faces.face import main_face
from unmask.io.extras import package_folder, require

Landmarker = Callable[[Pixels], Points | None]


def shipped() -> Landmarker:
    """The shipped detector and segmenter."""
    from unmask.faces.finder import FaceAnalyser

    analyser = FaceAnalyser()

    def locate(pixels: Pixels) -> Points | None:
        (found,) = analyser.main_faces([pixels])
        return found[1].landmarks if found else None

    return locate


def dlib() -> Landmarker:
    """YuNet and dlib's shape predictor, for training with none of the shipped weights."""
    from unmask.faces.yunet import YuNet

    library, find = require("dlib", "dlib"), YuNet()
    models = package_folder("face_recognition_models") / "models"
    predict = library.shape_predictor(str(models / "shape_predictor_68_face_landmarks.dat"))

    def locate(pixels: Pixels) -> Points | None:
        (faces,) = find([pixels])
        if not faces:
            return None
        face = main_face(faces, pixels)
        centre, half = face.points.mean(0), 0.45 * face.size
        box = library.rectangle(*np.r_[centre - half, centre + half].round().astype(int).tolist())
        landmarks = np.array([(point.x, point.y) for point in predict(pixels, box).parts()], float)
        # dlib fails silently on turned heads; keep only what YuNet's five points confirm.
        error = np.linalg.norm(five_points(landmarks) - face.points, axis=1).mean()
        return landmarks if error < 0.045 * face.size else None

    return locate


LANDMARKERS = {"shipped": shipped, "dlib": dlib}
