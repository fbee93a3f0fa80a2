# @package _global_
# `gan` for a GPU, with the whole of VGG16 and with every example drawn.
defaults:
  - gan

task:
  features:
    _target_: unmask.training.pretrained.vgg16
    stages: 5
    calibrated: true
    widths: [64, 128, 256, 512, 512]
  tokens: {size: [126, 154]}
  window: [0.6875, 0.5625]
  refine_every: 1
  predicted_fraction: 0.5
  draft_share: 0.2
  variety: 0.8
  losses:
    adversarial:
      discriminator: {width: 64}
    adversarial_tokens:
      discriminator: {width: 192}
  weights:
    adversarial: 0.06
    adversarial_tokens: 0.02

trainer:
  steps: 25000
  batch_size: 64
  echo: 2
  warmup: 200
  weight_decay: 0.1
  ema: 0.998
  save_every: 2000
  validation_size: 512
