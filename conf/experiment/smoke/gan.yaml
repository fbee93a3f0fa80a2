# @package _global_
defaults:
  - pyramid

task:
  model:
    size: 128
    coarse_widths: [16, 16, 32]
    renderer_widths: [8, 16, 16, 16]
    renderer_blocks: [1, 1, 1]
  tokens: null  # the real recipe downloads DINOv2
  refine_every: 1
  losses: {semantic: null, adversarial_tokens: null}

examples:
  parser: null
