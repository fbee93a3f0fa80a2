# @package _global_
defaults:
  - mfcosface
  - smoke/recognition
