# @package _global_
defaults:
  - schedule
  - override /recognizer: scratch

recognizer:
  width: 128  # as dlib's, which is the teacher
