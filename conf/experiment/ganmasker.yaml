# @package _global_
# After Mahmoud and Kang 2023: channel and spatial attention, and only the hole taken from the generator.
# The paper has no public code, so this is not a reproduction.
defaults:
  - base/two-views

task:
  model:
    attention: cbam
  weights:
    perceptual: 0.6
    perceptual_detail: 0.4
