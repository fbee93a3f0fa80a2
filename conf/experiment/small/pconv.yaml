# @package _global_
defaults:
  - /experiment/pconv
  - /experiment/base/small

task:
  model: {width: 16}
  features: {_target_: unmask.training.pretrained.PrunedVgg, widths: [16, 32, 64]}
  weights: {style: 30, style_output: 30}  # a quarter of the channels makes each Gram entry four times as large
