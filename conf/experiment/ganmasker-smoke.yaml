# @package _global_
defaults:
  - ganmasker
  - smoke/gan
