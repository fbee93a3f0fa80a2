# @package _global_
defaults:
  - faster-rcnn
  - smoke/trunk
