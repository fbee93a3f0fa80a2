"""`unmask label`."""

from pathlib import Path

import torch
from omegaconf import DictConfig

from unmask.annotations import LabelledPhoto, held_out, read_labels
from unmask.cli.building import begin_run, build
from unmask.devices import Runtime
from unmask.io.files import find_images
from unmask.training.data.faces import load_faces
from unmask.training.data.labelled_masks import CROP_SIZE, label_photos
from unmask.training.tasks.segmentation import DrawnMasks
from unmask.training.teacher import Teacher


def run(cfg: DictConfig) -> None:
    photos: list[Path | LabelledPhoto] = list(find_images(Path(cfg.input), exclude=Path(cfg.output)).values())
    if cfg.scenes_root:
        photos += held_out(read_labels(Path(cfg.scenes_root), classes=cfg.classes), cfg.held_out)[0]
    output, resuming = Path(cfg.output), begin_run(cfg, "label")
    torch.manual_seed(cfg.seed)
    teacher = Teacher(cfg.teacher.size, Runtime(cfg.device))
    faces, _ = load_faces(size=256, **cfg.data)
    teacher.fit(DrawnMasks(faces, CROP_SIZE, blanked=0, stickers=0), cfg.teacher.examples, cfg.seed)
    counts = label_photos(photos, build(cfg.detector, runtime=teacher.runtime), teacher, output, resuming)
    print(", ".join(f"{count} {label}" for label, count in counts.most_common()) or "No faces were found")
    print(f"Pass them to `unmask train experiment=segmenter` as data.real_root={output}")
