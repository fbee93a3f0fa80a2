# @package _global_
defaults:
  - small/glcic
  - smoke/baseline
