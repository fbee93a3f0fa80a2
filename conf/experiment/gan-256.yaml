# @package _global_
# A full-size generator for GPUs, with the losses on all of the mask and on every example.
defaults:
  - gan

task:
  model:
    coarse_widths: [192, 384, 512]
    refining_widths: [128, 256]
    dilations: [1, 2, 3, 1, 2, 3]
  refine_every: 1
  window: 0.625
  discriminator_width: 256

trainer:
  steps: 100000
  batch_size: 64
  lr: 4e-4
  warmup: 1000
  ema: 0.999
  save_every: 2000
  validation_size: 512
