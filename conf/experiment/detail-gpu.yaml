# @package _global_
# `detail` for a GPU, with whole VGG16 stages and a stronger discriminator.
defaults:
  - detail

task:
  features:
    _target_: unmask.training.pretrained.vgg16
    stages: 4
    calibrated: true
    widths: [64, 128, 256, 512]
  losses:
    adversarial:
      discriminator: {width: 48}
  weights:
    l1: 1
    adversarial: 0.1

trainer:
  steps: 10000
  batch_size: 32
  echo: 4
  lr: 1e-3
  ema: 0.998
  save_every: 1000
  discriminator:
    betas: [0.5, 0.99]
