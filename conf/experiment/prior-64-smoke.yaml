# @package _global_
defaults:
  - prior-64
  - smoke/schedule

task:
  model:
    unet:
      sample_size: 32
      widths: [16, 16, 32]
      depths: [1, 2, 1]

examples:
  size: 64
