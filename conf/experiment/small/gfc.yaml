# @package _global_
defaults:
  - /experiment/gfc
  - /experiment/base/small

task:
  model: {width: 8, code: 256}
  losses:
    adversarial_local:
      discriminator: {width: 16}
