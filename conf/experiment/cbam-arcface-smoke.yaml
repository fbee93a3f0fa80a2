# @package _global_
defaults:
  - cbam-arcface
  - smoke/recognition
