# @package _global_
defaults:
  - identity
  - smoke/two-stage
