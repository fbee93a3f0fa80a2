"""`unmask label`."""

from pathlib import Path

import torch
from omegaconf import DictConfig

from unmask.annotations import LabelledPhoto, held_out, read_labels
from unmask.cli.building import build, claim_run
from unmask.devices import Runtime
from unmask.io.files import find_images
from unmask.jobs.folders import checksum
from unmask.networks.segmenter import Segmenter
from unmask.training.data.drawn_masks import DrawnMasks
from unmask.training.data.faces import load_faces
from unmask.training.data.labelled_masks import CROP_SIZE, UNFINISHED, label_photos
from unmask.training.teacher import Teacher, with_segmenter


def run(cfg: DictConfig) -> None:
    photos: list[Path | LabelledPhoto] = list(find_images(Path(cfg.input)).values())
    if cfg.scenes_root:
        photos += held_out(read_labels(Path(cfg.scenes_root), classes=cfg.classes), cfg.held_out)[0]
    paths = [photo if isinstance(photo, Path) else photo.path for photo in photos]
    output, runtime = Path(cfg.output), Runtime(cfg.device)
    # Crops are named by their photo's place in the list, and each device fits another teacher.
    settings = {"checksum of the input": checksum(paths), "device": runtime.device.type}
    with claim_run(cfg, "label", [UNFINISHED, "images/*/*.png", "masks/*/*.png"], settings) as claimed:
        torch.manual_seed(cfg.seed)
        teacher = Teacher(cfg.teacher.size, runtime)
        second = cfg.teacher.segmenter_weights
        segmenter = second and Segmenter.from_pretrained(None if second == "shipped" else second)
        faces, _ = load_faces(size=256, **cfg.data)
        teacher.fit(DrawnMasks(faces, CROP_SIZE, blanked=0, stickers=0, occluded=0), cfg.teacher.examples, cfg.seed)
        find = build(cfg.detector, runtime=runtime)
        claimed.start(paths)
        counts = label_photos(photos, find, with_segmenter(teacher, segmenter, runtime) if second else teacher, output)
    print(", ".join(f"{count} {label}" for label, count in counts.most_common()) or "No faces were found")
    print(f"Pass them to `unmask train experiment=segmenter` as data.real_root={output}")
