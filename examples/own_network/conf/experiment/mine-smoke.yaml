# @package _global_
defaults:
  - mine
  - smoke/pyramid   # four steps, and no download
