# @package _global_
defaults:
  - gan
  - smoke/gan
