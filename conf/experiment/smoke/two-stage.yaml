# @package _global_
defaults:
  - generator
  - schedule

task:
  features:
    _target_: unmask.networks.perceptual.VggFeatures  # random, where the real recipe downloads VGG16
    divisor: 8
  refine_every: 1
  losses:
    adversarial_whole:
      discriminator: {inputs: 64, width: 24}
    adversarial_hole:
      discriminator: {inputs: 32, width: 16}
