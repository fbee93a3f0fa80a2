# @package _global_
defaults:
  - prior
  - smoke/schedule

task:
  features:
    _target_: unmask.networks.perceptual.VggFeatures  # random, where the real recipe downloads VGG16
    divisor: 8
  model:
    unet:
      sample_size: 64
      widths: [16, 16, 32]
