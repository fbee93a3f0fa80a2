# @package _global_
# The recipe behind `method=identity`: the shipped GAN, tuned through dlib's recogniser.
defaults:
  - gan

init: shipped

task:
  _target_: unmask.training.tasks.identity.Identity
  weights:
    identity: 2

trainer:
  steps: 4000
  lr: 6e-4
