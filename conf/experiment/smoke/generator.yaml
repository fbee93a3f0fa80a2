# @package _global_
task:
  model:
    size: 128
    coarse_widths: [16, 16, 32]
    refining_widths: [16, 16]
