# @package _global_
defaults:
  - /experiment/lama
  - /experiment/base/small

task:
  model: {width: 16, blocks: 4}
  losses:
    perceptual: {stages: 3}
