# @package _global_
# `gan-gpu` at full size, for sets of 30,000 faces or more.
defaults:
  - gan-gpu

task:
  model:
    coarse_widths: [192, 384, 512]
    dilations: [1, 2, 3, 1, 2, 3]
    renderer_widths: [64, 128, 256, 384]
    renderer_blocks: [2, 3, 4]
  tokens: {size: [196, 196], blocks: [5, 11]}
  window: [0.75, 0.75]
  variety: 0.45
  losses:
    adversarial:
      discriminator: {width: 96}

trainer:
  steps: 100000
  echo: 1
  lr: 4e-4
  warmup: 1000
  ema: 0.999
  discriminator:
    lr: 4e-4
