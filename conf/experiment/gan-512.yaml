# @package _global_
# `gan-256` at 512 px, for sets such as CelebA-HQ and FFHQ.
defaults:
  - gan-256

task:
  model:
    size: 512
    dilations: [1, 2, 4, 6, 2, 1]

trainer:
  batch_size: 32
