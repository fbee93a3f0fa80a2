# @package _global_
defaults:
  - small/gated
  - smoke/baseline
