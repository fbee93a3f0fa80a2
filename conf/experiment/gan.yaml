# @package _global_
# Both stages against two discriminators: the recipe behind the shipped GAN. Start it from `experiment=coarse`, with init=.
defaults:
  - coarse

task:
  features:
    _target_: unmask.training.pretrained.vgg16
    stages: 5
    calibrated: true
  window: 0.4375
  one_view: true
  variety: 0.35
  refine_every: 6
  discriminator_width: 96
  hole_discriminator_from: 0
  weights:
    coarse_l1: 0.5
    coarse_l2: 3
    l1: 0.3
    l2: 1
    ssim: 0.1
    perceptual: 1.5
    adversarial_whole: 0.022
    adversarial_hole: 0.022

examples:
  jaw_share: 0.35

trainer:
  steps: 6000
  batch_size: 36
  lr: 1e-3
  betas: [0.85, 0.99]
  ema: 0.997
