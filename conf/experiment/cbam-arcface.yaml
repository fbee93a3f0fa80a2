# @package _global_
# After Li et al. 2021: ArcFace on the face above the mask, with CBAM in the trunk.
defaults:
  - base/recognition

task:
  model:
    attention: true
    cut: 0.7
