# @package _global_
# The recipe behind the shipped EUM. For another recogniser, add recognizer=onnx recognizer.path=...
defaults:
  - /recognizer: dlib

task:
  _target_: unmask.training.tasks.eum.SelfRestrainedTriplet
  model:
    _target_: unmask.training.tasks.eum.network
    recognizer: ${recognizer}
  margin: 2

examples:
  _target_: unmask.training.tasks.eum.examples
  recognizer: ${recognizer}
  most: 12000   # faces, each embedded once bare and once masked

trainer:
  steps: 1500
  batch_size: 256
  lr: 3e-3
  precision: "no"
  validation_size: 256
