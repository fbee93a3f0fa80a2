# @package _global_
defaults:
  - ganmasker
  - smoke/two-views
