# @package _global_
defaults:
  - eum
  - smoke/schedule

examples:
  most: 16
