# @package _global_
defaults:
  - maskinv
  - smoke/recognition

teacher: dlib
