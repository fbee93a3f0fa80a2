"""The classical baselines, and Faster R-CNN if a trained one is given, beside our detector on the held-out scenes.

    UNMASK_WEIGHTS_DIR=../shared/weights python benchmarks/detector_baselines.py data/scenes OUT [FASTER_RCNN]

The classifiers are fitted into OUT, unless they are there. A time is for finding and classifying, one photo a call.
"""

import sys
from functools import partial
from pathlib import Path

from hydra.utils import instantiate
from measuring import seconds

from unmask.annotations import held_out, read_labels
from unmask.cli import main as unmask
from unmask.cli.compose import compose_config
from unmask.evaluation.average_precision import LOWEST_SCORE, score_detections
from unmask.faces.finder import FaceAnalyser
from unmask.io.images import read_pixels

CLASSIFIERS = [("boosted", "haar"), ("boosted", "lbp"), ("boosted", "hog"), ("svm", "resnet18")]


def each(find, pictures):
    return [find([pixels])[0] for pixels in pictures]


def main(root: Path, output: Path, faster_rcnn: Path | None = None) -> None:
    def fitted(name: str, *settings: str) -> Path:
        if not (output / name).exists() and unmask(
            ["fit_detector", f"input={root}", f"output={output / name}", *settings]
        ):
            sys.exit(f"{name} could not be fitted")
        return output / name

    rows = {"Ours": ["detector=own"]}
    for model, features in CLASSIFIERS:
        weights = fitted(f"{model}-{features}", f"model={model}", f"features={features}")
        for finder in ("yunet", "own"):
            settings = [f"detector={model}", f"detector.weights={weights}", f"detector.finder={finder}"]
            rows[f"{model}, {features}, on the boxes of {finder}"] = settings
    if faster_rcnn:
        rows["Faster R-CNN"] = ["detector=faster-rcnn", f"detector.weights={faster_rcnn}"]
        verifier = fitted("verifier", "model=verifier", f"detector_weights={faster_rcnn}")
        rows["Faster R-CNN, verified"] = [*rows["Faster R-CNN"], f"detector.verifier_weights={verifier}"]

    scenes = held_out(read_labels(root))[1]
    pictures = [read_pixels(scene.path) for scene in scenes]
    print("| Detector | Face AP50 | mAP50 | With | Without | Wrongly worn | ms a scene |\n" + "|---" * 7 + "|")
    for name, settings in rows.items():
        config = compose_config("detect", settings).detector
        find, thorough = (FaceAnalyser(instantiate(config, threshold=x)).find for x in (config.threshold, LOWEST_SCORE))
        found = [[face.record() for face in faces] for faces in each(thorough, pictures)]
        scores = score_detections(scenes, found, config.threshold)
        each(find, pictures[:3])
        milliseconds = 1000 * seconds(partial(each, find, pictures)) / len(pictures)
        figures = (scores.face.ap50, scores.map50, *(x.ap50 for x in scores.classes.values()))
        print(f"| {name} | {' | '.join(f'{x:.3f}' for x in figures)} | {milliseconds:.0f} |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
