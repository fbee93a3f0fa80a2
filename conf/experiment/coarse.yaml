# @package _global_
# The generator's coarse stage alone: the first half of the recipe behind the shipped GAN.
task:
  _target_: unmask.training.tasks.inpainting.Inpainting
  model:
    _target_: unmask.networks.generator.Generator
    size: 256
    coarse_widths: [64, 128, 192]
    refining_widths: [48, 96]
    dilations: [1, 2, 3]
    normalised: true
    takes_drafts: true
    attention: self
  draft_share: 0.15
  variety: 1
  weights:
    coarse_l1: 0.5
    coarse_l2: 3

examples:
  _target_: unmask.training.tasks.inpainting.examples
  size: ${task.model.size}
  rare_share: 0.25

trainer:
  steps: 3000
  batch_size: 32
  lr: 2.5e-3
