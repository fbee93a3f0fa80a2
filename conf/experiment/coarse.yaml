# @package _global_
# The coarse stage alone, for the best PSNR. `gan` and `two-stage` can start from it, with init=.
task:
  _target_: unmask.training.tasks.two_stage.TwoStage
  model:
    _target_: unmask.networks.generator.Generator
    size: 256
    coarse_widths: [64, 128, 192]
    refining_widths: [48, 96]
    dilations: [1, 2, 3]
    normalised: true
    takes_drafts: true
    attention: self
  refine_every: null
  draft_share: 0.15
  variety: 1
  losses:
    coarse_l1: {_target_: unmask.training.losses.reconstruction.L1, coarse: true}
    coarse_l2: {_target_: unmask.training.losses.reconstruction.L2, coarse: true}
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
