# @package _global_
defaults:
  - gan-gpu
  - smoke/gan

trainer:
  echo: 1
