"""Label photos for the detector's `data.detections_path=`, by the votes of our detector, YuNet and the segmenter.

    UNMASK_WEIGHTS_DIR=../shared/weights python benchmarks/detector_labels.py data/masked labels.jsonl

A face that only one detector half believes in gets a low score, which training neither teaches nor punishes.
A class on which the detector and the segmenter disagree is left out. detector_worn_wrongly.txt names the photos of one
face with its nose out of the mask: they are model-labelled, from the 192 that these votes found likeliest.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torchvision.ops import box_iou

from unmask.faces.detector import Detector
from unmask.faces.face import LABELS, WORN_WRONGLY, Face
from unmask.faces.finder import FaceAnalyser
from unmask.faces.yunet import YuNet
from unmask.io.files import find_images
from unmask.io.images import read_pixels

SURE, DOUBTFUL = 0.9, 0.3
LEGIBLE = 20  # pixels; the segmenter has no vote on smaller faces


def vote(ours: list[Face], theirs: list[Face]) -> list[Face]:
    """Our boxes, which follow the scenes' labels, and YuNet's landmarks, which are the better ones in profile."""
    boxes = (torch.tensor(np.array([face.box for face in x]).reshape(-1, 4)) for x in (ours, theirs))
    overlaps, faces = box_iou(*boxes).numpy(), []
    for face, row in zip(ours, overlaps, strict=True):
        twin = theirs[row.argmax()] if row.max(initial=0) > 0.35 else None
        is_sure = face.score > 0.65 or (twin is not None and face.score + twin.score > 1.1)
        points = twin.points if twin and twin.score > 0.6 else face.points
        faces.append(replace(face, points=points, score=SURE if is_sure else DOUBTFUL))
    missed = [face for face, column in zip(theirs, overlaps.T, strict=True) if column.max(initial=0) <= 0.35]
    return faces + [replace(face, score=SURE if face.score > 0.8 else DOUBTFUL) for face in missed]


def corrected(face: Face, is_listed: bool) -> Face:
    """Both models take most wrongly worn masks for proper ones, so a hint of one is enough to drop the class."""
    if is_listed:
        return replace(face, label=WORN_WRONGLY)
    has_hint = face.probabilities is not None and face.probabilities[LABELS.index(WORN_WRONGLY)] > 0.1
    return replace(face, label=None) if has_hint else face


def main(photos: Path, output: Path) -> None:
    analyser, yunet = FaceAnalyser(Detector(threshold=0.25)), YuNet(0.45)
    listed = Path(__file__).with_name("detector_worn_wrongly.txt").read_text().split()
    with output.open("w") as file:
        for path in find_images(photos).values():
            pixels = read_pixels(path)
            faces = vote(analyser.detector([pixels])[0], yunet([pixels])[0])
            legible = [i for i, face in enumerate(faces) if face.score == SURE and face.size >= LEGIBLE]
            for i, analysis in zip(legible, analyser.read([(pixels, faces[i]) for i in legible]), strict=True):
                votes = [x for x in (faces[i].probabilities, analysis.label_probabilities) if x is not None]
                label = analysis.label if faces[i].label in (None, analysis.label) else None
                faces[i] = replace(faces[i], label=label, probabilities=np.mean(votes, 0))
            record = {
                "input": str(path.relative_to(photos)),
                "faces": [corrected(x, path.stem in listed).record() for x in faces],
            }
            print(json.dumps(record), file=file, flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
