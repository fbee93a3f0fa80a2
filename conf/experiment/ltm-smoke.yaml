# @package _global_
defaults:
  - ltm
  - smoke/recognition

teacher: dlib
