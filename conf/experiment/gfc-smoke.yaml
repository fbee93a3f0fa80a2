# @package _global_
defaults:
  - small/gfc
  - smoke/baseline

task:
  losses: {parsing: null}  # the real recipe downloads DINOv2
