# @package _global_
defaults:
  - /experiment/glcic
  - /experiment/base/small

task:
  model: {width: 16}
