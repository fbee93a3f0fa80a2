# @package _global_
# After Ud Din et al. 2020: squeeze-excitation, dilations 2 to 16, a hole discriminator that joins late,
# and the paper's loss weights over 100. The paper has no public code, so this is not a reproduction.
defaults:
  - base/two-views

task:
  model:
    attention: se
    dilations: [2, 4, 8, 16]
  losses:
    adversarial_hole: {start: 0.4}
  weights:
    coarse_l1: 0.5
    coarse_l2: 0
    l1: 0.5
    l2: 0
    ssim: 0.5
    perceptual: 0.5
    perceptual_detail: 0.5
    adversarial_whole: 0.003
    adversarial_hole: 0.007
