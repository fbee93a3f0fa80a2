# @package _global_
defaults:
  - gan-256
  - smoke/gan
