# @package _global_
defaults:
  - schedule

task:
  features:
    _target_: unmask.networks.perceptual.VggFeatures  # random, where the real recipe downloads VGG16
    stages: 5
    widths: [8, 16, 32, 32, 32]
  losses:
    adversarial:
      discriminator: {width: 8}
