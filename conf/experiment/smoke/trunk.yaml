# @package _global_
defaults:
  - schedule

task:
  model:
    width: 16
    blocks: [1, 1, 1]
