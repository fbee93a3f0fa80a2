"""Labelled face boxes from Pascal VOC, COCO and YOLO files."""

from unmask.annotations.dataset import LabelledPhoto, held_out, read_labels

__all__ = ["LabelledPhoto", "held_out", "read_labels"]
