# @package _global_
defaults:
  - prior
  - smoke/schedule

task:
  model:
    unet:
      sample_size: 64
      widths: [16, 16, 32]
