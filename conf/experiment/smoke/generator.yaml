# @package _global_
task:
  dropout: 0
  model:
    size: 128
    coarse_widths: [16, 16, 32]
    refining_widths: [16, 16]
