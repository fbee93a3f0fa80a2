# @package _global_
# The shipped detector's network, on faces at any roll. The shipped weights saw only upright ones.
defaults:
  - base/scenes
  - _self_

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
    wear: 0.7
  turned: 0.2             # the fraction of examples that lie on their side or upside down

trainer:
  steps: 6000
  batch_size: 16
  lr: 1e-3
  validation_size: 256
