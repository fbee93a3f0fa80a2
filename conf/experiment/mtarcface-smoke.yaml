# @package _global_
defaults:
  - mtarcface
  - smoke/recognition
