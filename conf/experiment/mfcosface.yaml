# @package _global_
# After MFCosface (Deng et al. 2021): the large-margin cosine loss, with CBAM in the trunk.
defaults:
  - base/recognition

task:
  model:
    attention: true
  angle_margin: 0
  cosine_margin: 0.35
