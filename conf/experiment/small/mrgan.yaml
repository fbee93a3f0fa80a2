# @package _global_
defaults:
  - /experiment/mrgan
  - /experiment/base/small

task:
  model: {width: 16}
  features: {_target_: unmask.training.pretrained.PrunedVgg, widths: [16, 32, 64, 96]}
