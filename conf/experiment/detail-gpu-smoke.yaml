# @package _global_
defaults:
  - detail-gpu
  - smoke/pyramid

task:
  model:
    size: 256
    width: 8

trainer:
  echo: 1
