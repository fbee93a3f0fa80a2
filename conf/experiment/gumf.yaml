# @package _global_
# After Ud Din et al. 2020: squeeze-excitation, dilations 2 to 16, a hole discriminator that joins late,
# and the paper's loss weights over 100. The paper has no public code, so this is not a reproduction.
defaults:
  - gan-256

task:
  one_view: false
  features:
    stages: 4
    calibrated: false
  model:
    attention: se
    dilations: [2, 4, 8, 16]
  hole_discriminator_from: 0.4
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

trainer:
  muon: false
  lr: 2e-4
