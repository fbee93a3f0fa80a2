# @package _global_
# `gumf` and `ganmasker` on a CPU: the size of `two-stage`, a narrow VGG16, and the small baselines' optimiser.
defaults:
  - small

task:
  model:
    size: 256
    coarse_widths: [64, 128, 192]
    refining_widths: [48, 96]
  features: {_target_: unmask.training.pretrained.PrunedVgg, widths: [16, 32, 64, 96]}
  losses:
    adversarial_whole:
      discriminator: {inputs: 64, width: 64}
    adversarial_hole:
      discriminator: {inputs: 32, width: 48}

trainer:
  warmup: 50
  validation_size: 128
