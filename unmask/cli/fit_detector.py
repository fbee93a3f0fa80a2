"""`unmask fit_detector`."""

import sys
from collections.abc import Iterator
from pathlib import Path

from omegaconf import DictConfig
from tqdm import tqdm

from unmask.annotations import LabelledPhoto, held_out, read_labels
from unmask.cli.building import claim_run
from unmask.conventions import Pixels, seed_of
from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.evaluation.average_precision import LOWEST_SCORE
from unmask.faces.baselines.faster_rcnn import FasterRcnn
from unmask.faces.baselines.features import extractor
from unmask.io.images import read_pixels
from unmask.io.stored import CONFIG, WEIGHTS
from unmask.training import classifiers

# Each model's fit, its own setting, its default features, and how `unmask detect` takes it.
MODELS = {
    "boosted": (classifiers.fit_boosted, "rounds", "hog", "detector=boosted detector.weights"),
    "svm": (classifiers.fit_svm, "c", "resnet18", "detector=svm detector.weights"),
    "verifier": (classifiers.fit_verifier, "ridge", "hog", "detector=faster-rcnn detector.verifier_weights"),
}


def run(cfg: DictConfig) -> int:
    _check(cfg)
    fit, setting, default_features, usage = MODELS[cfg.model]
    runtime, features, failures = Runtime(cfg.device), cfg.features or default_features, []
    extract = extractor(features, runtime)
    label: classifiers.Labeller = classifiers.labelled_faces
    if cfg.model == "verifier":
        label = classifiers.judged_proposals(FasterRcnn(cfg.detector_weights, LOWEST_SCORE, runtime))
    labelled = read_labels(Path(cfg.input), cfg.labels and Path(cfg.labels), cfg.classes, skip_unreadable=True)

    def readable() -> Iterator[tuple[LabelledPhoto, Pixels]]:
        for photo in tqdm(held_out(labelled, cfg.held_out)[0], "reading faces", disable=None):
            try:
                yield photo, read_pixels(photo.path)
            except UnmaskError as error:
                failures.append(photo)
                tqdm.write(str(error), file=sys.stderr)

    with claim_run(cfg, "fit_detector", [CONFIG, WEIGHTS]) as claimed:
        vectors, classes = classifiers.feature_table(readable(), label, extract, cfg.copies, cfg.seed)
        model = fit(features, vectors, classes, cfg[setting], cfg.seed)
        claimed.start(fresh=True)
        model.save_pretrained(cfg.output)
    print(f"Fitted on {len(classes) // cfg.copies:,} faces. Pass it to `unmask detect` as {usage}={cfg.output}")
    return 1 if failures else 0


def _check(cfg: DictConfig) -> None:
    if cfg.model not in MODELS:
        raise UnmaskError(f"model= must be {', '.join(MODELS)}, not {cfg.model}")
    if cfg.model == "verifier" and not cfg.detector_weights:
        raise UnmaskError("model=verifier needs detector_weights=, a run of `unmask train experiment=faster-rcnn`")
    if not isinstance(cfg.classes, DictConfig | None):
        raise UnmaskError("classes= takes a mapping, such as classes='{mask: with_mask, hat: null}'")
    for key, kind in (("rounds", int), ("copies", int), ("c", int | float), ("ridge", int | float)):
        if not (isinstance(cfg[key], kind) and cfg[key] > 0):
            raise UnmaskError(f"{key}= must be a {'whole ' * (kind is int)}number above 0, not {cfg[key]}")
    seed_of(cfg.seed, "")
    classifiers.require_sklearn("base")  # before the long part
