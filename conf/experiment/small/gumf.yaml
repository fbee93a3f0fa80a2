# @package _global_
defaults:
  - /experiment/gumf
  - /experiment/base/small-two-views
