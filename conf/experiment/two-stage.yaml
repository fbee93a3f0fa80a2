# @package _global_
# A coarse stage and a refining stage, with no layout, against two discriminators on VGG16's features.
defaults:
  - coarse

task:
  features:
    _target_: unmask.training.pretrained.vgg16
    stages: 5
    calibrated: true
  window: 0.4375
  variety: 0.35
  refine_every: 6
  losses:
    l1: {_target_: unmask.training.losses.reconstruction.L1}
    l2: {_target_: unmask.training.losses.reconstruction.L2}
    ssim: {_target_: unmask.training.losses.reconstruction.Ssim, view: window}
    perceptual: {_target_: unmask.training.losses.reconstruction.Perceptual, view: window}
    adversarial_whole:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator: {_target_: unmask.networks.perceptual.Discriminator, inputs: 512, width: 96, halvings: 1}
      inputs: [3]
      view: window
      masked: false
    adversarial_hole:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator: {_target_: unmask.networks.perceptual.Discriminator, inputs: 256, width: 64, halvings: 0}
      inputs: [2]
      view: window
      masked: false
  weights:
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
