# @package _global_
# The recipe behind the shipped detector.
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

task:
  _target_: unmask.training.tasks.detection.Detection
  model:
    _target_: unmask.networks.detector.DetectorNetwork
    width: 64
    blocks: [1, 1, 1]
    neck: 64
  weights:
    score: 1.5
    box: 1.5
    landmarks: 2
    wear: 0.5

examples:
  _target_: unmask.training.tasks.detection.examples
  size: 192
  shares: {scenes: 0.43, photos: 0.2, portraits: 0.2, backgrounds: 0.15, clutter: 0.02}

trainer:
  steps: 6000
  batch_size: 16
  lr: 1e-3
