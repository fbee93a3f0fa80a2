# @package _global_
defaults:
  - identity
  - smoke/gan
