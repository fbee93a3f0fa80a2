# @package _global_
defaults:
  - small/rmnet
  - smoke/baseline

task:
  features: {_target_: unmask.networks.perceptual.VggFeatures}  # random, where the real recipe downloads VGG16
