# @package _global_
defaults:
  - own
  - smoke/pyramid

task:
  model:
    size: 128
