# @package _global_
defaults:
  - two-stage

task:
  losses:
    adversarial_whole:
      discriminator: {inputs: 32}
    adversarial_hole:
      discriminator: {inputs: 16}
