# @package _global_
# What `gumf` and `ganmasker` share: a full-size `two-stage`, with one discriminator on the whole lower face at half
# size and one on a window in the hole.
defaults:
  - /experiment/two-stage

task:
  model:
    coarse_widths: [192, 384, 512]
    refining_widths: [128, 256]
    dilations: [1, 2, 3, 1, 2, 3]
  features:
    stages: 4
    calibrated: false
  refine_every: 1
  window: 0.625
  losses:
    perceptual: {view: lower_face}
    perceptual_detail: {_target_: unmask.training.losses.reconstruction.Perceptual, view: window, stages: 2}
    adversarial_whole:
      discriminator: {inputs: 256, width: 256}
      inputs: [2]
      view: lower_face
    adversarial_hole:
      discriminator: {inputs: 128, width: 170}
      inputs: [1]
      stages: 2

trainer:
  steps: 100000
  batch_size: 64
  muon: false
  lr: 2e-4
  warmup: 1000
  ema: 0.999
  save_every: 2000
  validation_size: 512
