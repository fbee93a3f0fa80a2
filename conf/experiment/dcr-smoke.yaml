# @package _global_
defaults:
  - dcr
  - smoke/recognition
