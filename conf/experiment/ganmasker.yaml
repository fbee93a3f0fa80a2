# @package _global_
# After Mahmoud and Kang 2023: channel and spatial attention, and only the hole taken from the generator.
# The paper has no public code, so this is not a reproduction.
defaults:
  - gan-256

task:
  model:
    attention: cbam

trainer:
  muon: false
  lr: 2e-4
