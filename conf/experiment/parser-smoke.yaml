# @package _global_
defaults:
  - parser
  - smoke/schedule

task:
  tokens: null  # the real recipe downloads DINOv2
  model:
    widths: [8, 16, 16, 16]

examples:
  require_maps: false
