# @package _global_
defaults:
  - generator
  - schedule

task:
  features:
    _target_: unmask.networks.perceptual.VggFeatures  # random, where the real recipe downloads VGG16
    divisor: 8
  discriminator_width: 24
  refine_every: 1
