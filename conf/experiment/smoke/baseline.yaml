# @package _global_
defaults:
  - schedule

task:
  model:
    size: 64
    width: 4
