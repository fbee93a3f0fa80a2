# @package _global_
defaults:
  - /experiment/context-encoder
  - /experiment/base/small

task:
  model: {width: 32}
