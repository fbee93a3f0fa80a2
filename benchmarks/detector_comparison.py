"""Our detector beside YuNet and MTCNN: accuracy and time on held-out scenes, portraits, false alarms and video.

    UNMASK_WEIGHTS_DIR=../shared/weights python benchmarks/detector_comparison.py data

data/face-free comes from detector_face_free.py. The general detectors get their classes from the segmenter,
which is left out of their time.
"""

import sys
import tempfile
from fractions import Fraction
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from hydra.utils import instantiate
from measuring import seconds

from unmask.annotations import held_out, read_labels
from unmask.cli import main as unmask
from unmask.cli.compose import compose_config
from unmask.evaluation.average_precision import LOWEST_SCORE, score_detections
from unmask.faces.finder import FaceAnalyser
from unmask.io.files import find_images
from unmask.io.images import read_pixels
from unmask.io.video import VideoFrame, write_video


def each(find, pictures):
    return [find([pixels])[0] for pixels in pictures]


def read_folder(folder: Path) -> list[np.ndarray]:
    return [read_pixels(path) for path in find_images(folder).values()]


def has_main_face(faces, pixels) -> bool:
    """In both sets of portraits the subject covers the middle, and a quarter of the width or more."""
    middle = np.array(pixels.shape[1::-1]) / 2
    return any((x.box[:2] < middle).all() and (x.box[2:] > middle).all() and x.size > middle[0] / 2 for x in faces)


def main(data: Path) -> None:
    scenes = held_out(read_labels(data / "scenes"))[1]
    pictures, face_free = [read_pixels(scene.path) for scene in scenes], read_folder(data / "face-free/measure")
    print(f"{len(scenes)} scenes, {sum(len(scene.labels) for scene in scenes)} faces")
    for name in ("own", "own detector.smallest_face=8", "yunet", "mtcnn"):
        config = compose_config("detect", f"detector={name}".split()).detector
        find, thorough = instantiate(config), FaceAnalyser(instantiate(config, threshold=LOWEST_SCORE))
        found = [[face.record() for face in faces] for faces in each(thorough.find, pictures)]
        scores = score_detections(scenes, found, config.threshold)
        each(find, pictures[:3])
        milliseconds = 1000 * seconds(partial(each, find, pictures)) / len(pictures)
        print(f"{name}: face AP50 {scores.face.ap50:.3f}, mAP50 {scores.map50:.3f}, {milliseconds:.1f} ms a scene")
        print("  ", {label: (x.labelled, round(x.ap50, 3)) for label, x in scores.classes.items()}, scores.sizes)
        print(f"   face-free pictures given a face: {sum(map(bool, each(find, face_free)))} of {len(face_free)}")
        for folder in ("mfr2", "lfw") if name in ("own", "yunet") else ():
            portraits = read_folder(data / folder)
            count = sum(map(has_main_face, each(find, portraits), portraits, strict=False))
            print(f"   main faces of {folder}: {count} of {len(portraits)}")

    with tempfile.TemporaryDirectory() as scratch:
        with write_video(Path(scratch, "clip.mp4"), Fraction(30)) as add:
            for number in range(300):
                add(
                    VideoFrame(
                        np.roll(cv2.resize(pictures[number // 30], (640, 480)), 2 * (number % 30), 1), number / 30
                    )
                )
        for annotate in ("true", "false"):
            command = ["detect", f"input={scratch}/clip.mp4", f"output={scratch}/{annotate}", f"annotate={annotate}"]
            print(f"640x480 video, annotate={annotate}: {300 / seconds(partial(unmask, command)):.1f} frames a second")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
