"""Photos and their faces, from a user's labels or from a detector's results, and their folds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from unmask.annotations import held_out, read_labels
from unmask.errors import UnmaskError
from unmask.faces.face import Face
from unmask.io.files import find_images
from unmask.io.results import read_records
from unmask.training.data.scene_sources import BOX, BOX_AND_POINTS, IGNORED, Labelled, Target

SURE = 0.65  # a model's face under this score is neither taught nor counted as background


def labelled_scenes(data: Mapping[str, Any]) -> Labelled:
    """Those of `data.scenes_root` that are not held out."""
    if not data.get("scenes_root"):
        return []
    photos = read_labels(
        Path(data["scenes_root"]), data["labels"] and Path(data["labels"]), data["classes"], skip_unreadable=True
    )
    return [(x.path, [Target(face, BOX) for face in x.faces()]) for x in held_out(photos, data["held_out"])[0]]


def backgrounds(data: Mapping[str, Any]) -> Labelled:
    root = data.get("backgrounds_root")
    return [(path, []) for path in find_images(Path(root)).values()] if root else []


def split_fold[Item](items: list[Item], folds: int, fold: int | None) -> tuple[list[Item], list[Item]]:
    """For training and for validation. With no `fold`, all are trained on, and the first fold only shows the fit."""
    if not (isinstance(folds, int) and folds > 1 and fold in (None, *range(folds))):
        raise UnmaskError(f"examples.folds must be 2 or more, and examples.fold null or below it, not {folds}, {fold}")
    kept = [item for index, item in enumerate(items) if index % folds != fold]
    return kept or items, items[fold or 0 :: folds] or items


def model_labelled(data: Mapping[str, Any]) -> Labelled:
    """Photos with the results.jsonl that `unmask detect` wrote for them at a low threshold."""
    if not data.get("photos_root"):
        return []
    if not data["detections_path"]:
        raise UnmaskError("data.photos_root= needs data.detections_path=, the results.jsonl of `unmask detect`")
    found = []
    for record in read_records(Path(data["detections_path"])):
        faces = [Face(np.array(x["box"]), np.array(x["landmarks"]), x["score"], x["label"]) for x in record["faces"]]
        sure = sum(face.score >= SURE for face in faces)
        if sure and len(faces) <= 2 * sure + 1:  # many doubts mean a crowd, with faces missed outright
            targets = [Target(face, BOX_AND_POINTS if face.score >= SURE else IGNORED) for face in faces]
            found.append((Path(data["photos_root"], record["input"]), targets))
    if missing := [path for path, _ in found if not path.is_file()]:
        raise UnmaskError(
            f"{data['detections_path']} names {len(missing):,} photos that are missing, such as {missing[0]}"
        )
    return found
