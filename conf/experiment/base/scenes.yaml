# @package _global_
# What the detectors train on.
backbone: resnet18

data:
  root: null              # portraits, on which masks are drawn
  scenes_root: null       # photos with boxes, in Pascal VOC, YOLO or COCO
  labels: null            # where their labels are, if not under scenes_root
  classes: null           # their class names to ours, as {mask: with_mask}
  held_out: 0.2           # the fraction of scenes left alone, for measuring
  photos_root: null       # photos without labels ...
  detections_path: null   # ... and the results.jsonl of `unmask detect threshold=0.3` on them
  backgrounds_root: null  # pictures with no face

examples:
  _target_: unmask.training.tasks.detection.examples
  size: 256
  shares: {scenes: 0.38, photos: 0.25, portraits: 0.23, backgrounds: 0.12, clutter: 0.02}
  folds: 5                # of the scenes that are not held out ...
  fold: 0                 # ... this one validates; null trains on them all
