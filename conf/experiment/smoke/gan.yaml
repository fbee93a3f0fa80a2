# @package _global_
defaults:
  - schedule

task:
  model:
    size: 128
    coarse_widths: [16, 16, 32]
    renderer_widths: [8, 16, 16, 16]
    renderer_blocks: [1, 1, 1]
  features:
    _target_: unmask.networks.perceptual.VggFeatures  # random, where the real recipe downloads VGG16
    stages: 5
    widths: [8, 16, 32, 32, 32]
  refine_every: 1
  losses:
    adversarial:
      discriminator: {width: 8}

examples:
  parser: null
