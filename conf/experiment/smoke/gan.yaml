# @package _global_
defaults:
  - pyramid

task:
  model:
    size: 128
    coarse_widths: [16, 16, 32]
    renderer_widths: [8, 16, 16, 16]
    renderer_blocks: [1, 1, 1]
  refine_every: 1

examples:
  parser: null
