# @package _global_
defaults:
  - segmenter
  - smoke/trunk
