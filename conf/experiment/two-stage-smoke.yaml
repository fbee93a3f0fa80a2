# @package _global_
defaults:
  - two-stage
  - smoke/two-stage
