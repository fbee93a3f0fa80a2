# @package _global_
# Both stages against two discriminators. The shipped GAN started from `experiment=coarse`, given as init=.
defaults:
  - coarse

task:
  features:
    _target_: unmask.training.pretrained.vgg16
    stages: 3
  window: 0.3125
  discriminator_width: 96
  hole_discriminator_from: 0
  weights:
    coarse_l1: 1
    l1: 0.5
    l2: 1
    ssim: 0.1
    perceptual: 0.6
    perceptual_detail: 0.4
    adversarial_whole: 0.012
    adversarial_hole: 0.006

trainer:
  steps: 8000
  batch_size: 8
  lr: 8e-4
  betas: [0.8, 0.99]
  ema: 0.997
