# @package _global_
defaults:
  - small/context-encoder
  - smoke/baseline
