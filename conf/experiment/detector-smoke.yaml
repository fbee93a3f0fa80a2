# @package _global_
defaults:
  - detector
  - smoke/trunk
