# @package _global_
defaults:
  - /experiment/gated
  - /experiment/base/small

task:
  model: {width: 8}
  losses:
    adversarial:
      discriminator: {width: 16}
