# @package _global_
defaults:
  - small/lama
  - smoke/baseline

task:
  losses:
    perceptual: {stages: 1, pretrained: false}  # the real recipe downloads ResNet-18
