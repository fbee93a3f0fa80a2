# @package _global_
# The recipe behind `method=identity`: a two-stage generator, tuned through dlib's recogniser.
defaults:
  - two-stage

init: shipped/identity

task:
  refine_every: 1
  draft_share: 0
  bend: false  # a bent face would be someone else's
  losses:
    identity: {_target_: unmask.training.losses.identity.Identity}
  weights:
    identity: 3

examples:
  jaw_share: 0.2

trainer:
  steps: 4000
  batch_size: 8
  lr: 5e-4
  ema: 0.99
