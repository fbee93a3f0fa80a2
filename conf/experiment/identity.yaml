# @package _global_
# The recipe behind `method=identity`: the shipped GAN, tuned through dlib's recogniser.
defaults:
  - gan

init: shipped

task:
  _target_: unmask.training.tasks.identity.Identity
  refine_every: 1
  draft_share: 0
  weights:
    identity: 3

examples:
  jaw_share: 0.2

trainer:
  steps: 4000
  batch_size: 8
  lr: 5e-4
  ema: 0.99
