# @package _global_
defaults:
  - coarse
  - smoke/generator
  - smoke/schedule
