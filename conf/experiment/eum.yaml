# @package _global_
# The recipe behind the shipped EUM. For another recogniser, add recognizer=onnx recognizer.path=...
defaults:
  - /recognizer: dlib

task:
  _target_: unmask.training.tasks.eum.SelfRestrainedTriplet
  model:
    _target_: unmask.training.tasks.eum.network
    recognizer: ${recognizer}
    residual: true  # false, with contrastive: 0, is the paper's model
  margin: 2
  contrastive: 2

examples:
  _target_: unmask.training.tasks.eum.examples
  recognizer: ${recognizer}
  most: 12000   # faces, each embedded once bare and once masked

trainer:
  steps: 300
  batch_size: 256
  lr: 2e-3
  muon: false
  warmup: 10
  ema: 0.9
  precision: "no"
  validation_size: 256
