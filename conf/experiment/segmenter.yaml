# @package _global_
# The recipe behind the shipped segmenter.
backbone: resnet18

data:
  real_root: null         # the output of `unmask label`; null trains on drawn masks alone
  scenes_root: null       # photos with boxes, which teach the class and which way is up; the keys are the detector's
  labels: null
  classes: null
  held_out: 0.2
  photos_root: null
  detections_path: null
  backgrounds_root: null  # pictures with no face

task:
  _target_: unmask.training.tasks.segmentation.Segmentation
  model:
    _target_: unmask.networks.segmenter.Segmenter
    size: 128
    width: 64
    blocks: [1, 2, 1]
    knows_stickers: true
    knows_roll: true
    knows_occluders: true
  weights:
    mask: 1
    landmarks: 5
    wear: 0.15
    sticker: 0.1
    roll: 0.3
    front: 0.5
  turned: 0.18            # the fraction of examples that lie on their side or upside down

examples:
  _target_: unmask.training.tasks.segmentation.examples
  size: ${task.model.size}
  real_share: 0.27
  scene_share: 0.13
  non_face_share: 0.04
  parser: null            # shipped finds the glasses, ears and hair of faces that have no parsing map
  folds: 5                # of the scenes that are not held out ...
  fold: 0                 # ... this one validates; null trains on them all

trainer:
  steps: 3000
  batch_size: 32
  lr: 1.2e-3
