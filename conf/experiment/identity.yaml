# @package _global_
# The shipped generator, tuned so that recognisers find its fills near the bare faces.
defaults:
  - gan
  - /recognizer: dlib

init: shipped
recognizers: ["${recognizer}"]  # or several, by name or by a run's folder: [dlib,edgeface]

task:
  window: [0.75, 0.625]   # a worn mask's hole is larger than most
  refine_every: 1
  predicted_fraction: 1   # the true layout would tell the renderer who it is
  draft_share: 0
  bend: false             # a bent face would be someone else's
  losses:
    identity:
      _target_: unmask.training.losses.identity.Identity
      recognizers: ${recognizers}
  weights:
    identity: 3

examples:
  _target_: unmask.training.data.worn_holes.examples
  pasted_fraction: 0.25   # of holes that are a pasted mask's, which is not grown

trainer:
  steps: 8000
  batch_size: 8
  lr: 4e-4
  ema: 0.995
