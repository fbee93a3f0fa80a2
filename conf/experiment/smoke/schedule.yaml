# @package _global_
# A few steps with no download, to show that a recipe runs.
backbone: null
init: null
trainer:
  steps: 4
  batch_size: 4
  warmup: 1
  log_every: 1
  save_every: 2
  validation_size: 4
