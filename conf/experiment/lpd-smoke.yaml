# @package _global_
defaults:
  - lpd
  - smoke/recognition
