# @package _global_
defaults:
  - /experiment/edgeconnect
  - /experiment/base/small

task:
  model: {width: 16, blocks: 4}
  features: {_target_: unmask.training.pretrained.PrunedVgg, widths: [16, 32, 64, 96, 96]}
  weights: {style: 62}  # as in small/pconv

trainer:
  discriminator: {lr: 1e-4}  # a tenth, as in the paper
