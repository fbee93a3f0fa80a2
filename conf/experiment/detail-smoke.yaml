# @package _global_
defaults:
  - detail
  - smoke/pyramid

task:
  model:
    size: 256
    width: 8
