# @package _global_
defaults:
  - gumf
  - smoke/gan
