# @package _global_
# What the baselines share: our faces and holes, and plain Adam.
task:
  _target_: unmask.training.tasks.baselines.BaselineInpainting
  window: 0.625
  variety: 0.45

examples:
  _target_: unmask.training.tasks.inpainting.examples
  size: ${task.model.size}

trainer:
  steps: 200000
  muon: false
  weight_decay: 0
  ema: 0.999
  save_every: 2000
