# @package _global_
defaults:
  - gumf
  - smoke/two-views
