# @package _global_
defaults:
  - gan-512
  - smoke/gan
