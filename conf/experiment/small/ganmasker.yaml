# @package _global_
defaults:
  - /experiment/ganmasker
  - /experiment/base/small-two-views
