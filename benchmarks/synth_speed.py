"""`unmask synth` against a stand-in for MaskTheFace: dlib's detector and 68 landmarks, which is less than it does.

python benchmarks/synth_speed.py data/lfw
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import dlib
from measuring import seconds

from unmask.cli import main as unmask
from unmask.io.extras import package_folder
from unmask.io.files import find_images
from unmask.io.images import read_pixels


def stand_in(photos: list[Path]) -> None:
    models = package_folder("face_recognition_models") / "models"
    find, locate = (
        dlib.get_frontal_face_detector(),
        dlib.shape_predictor(str(models / "shape_predictor_68_face_landmarks.dat")),
    )
    for pixels in map(read_pixels, photos):
        for box in find(pixels, 1):
            locate(pixels, box)


def rates(job: Callable[[], object], photos: int) -> tuple[float, float]:
    """Photos a second, and milliseconds of CPU a photo."""
    before = time.process_time()
    return photos / seconds(job), 1000 * (time.process_time() - before) / photos


def main(folder: Path) -> None:
    photos = list(find_images(folder).values())
    with tempfile.TemporaryDirectory() as scratch:
        unmask(["synth", f"input={photos[0]}", f"output={scratch}/first"])
        ours, our_cpu = rates(lambda: unmask(["synth", f"input={folder}", f"output={scratch}/all"]), len(photos))
    theirs, their_cpu = rates(lambda: stand_in(photos), len(photos))
    print(f"Photos a second: {ours:.1f}, the stand-in {theirs:.1f}: {ours / theirs:.2f}x")
    print(
        f"CPU a photo: {our_cpu:.1f} ms over {ours * our_cpu / 1000:.2f} cores, the stand-in {their_cpu:.1f} ms on one"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
