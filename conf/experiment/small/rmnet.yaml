# @package _global_
defaults:
  - /experiment/rmnet
  - /experiment/base/small

task:
  model: {width: 12}
  features: {_target_: unmask.training.pretrained.PrunedVgg, widths: [16, 32, 64]}
