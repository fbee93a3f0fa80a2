# @package _global_
# `gan` at full size, for GPUs: wider, with the whole of VGG16, and with every example drawn.
defaults:
  - gan

task:
  model:
    coarse_widths: [192, 384, 512]
    dilations: [1, 2, 3, 1, 2, 3]
    renderer_widths: [64, 128, 256, 384]
    renderer_blocks: [2, 3, 4]
  features:
    _target_: unmask.training.pretrained.vgg16
    stages: 5
    calibrated: true
    widths: [64, 128, 256, 512, 512]
  tokens: {size: [196, 196], blocks: [5, 11]}
  window: [0.75, 0.75]
  refine_every: 1
  losses:
    adversarial:
      discriminator: {width: 96}

trainer:
  steps: 100000
  batch_size: 64
  lr: 4e-4
  warmup: 1000
  ema: 0.999
  save_every: 2000
  validation_size: 512
  discriminator:
    lr: 4e-4
