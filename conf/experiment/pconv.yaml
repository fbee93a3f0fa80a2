# @package _global_
# After Liu et al. 2018: no discriminator. Perceptual and style losses see both the output and its composite.
defaults:
  - base/baseline

task:
  model: {_target_: unmask.networks.baselines.PartialUNet, size: 512, width: 64}
  features: {_target_: unmask.training.pretrained.vgg16, stages: 3}
  losses:
    l1: {_target_: unmask.training.losses.reconstruction.L1}
    l1_known: {_target_: unmask.training.losses.reconstruction.L1, view: known}
    perceptual: {_target_: unmask.training.losses.features.Content}
    perceptual_output: {_target_: unmask.training.losses.features.Content, view: output}
    style: {_target_: unmask.training.losses.features.Style}
    style_output: {_target_: unmask.training.losses.features.Style, view: output}
    variation: {_target_: unmask.training.losses.reconstruction.TotalVariation}
  weights:            # those on pixels are the paper's 6, 1 and 0.1, times their region's part of the frame
    l1: 1
    l1_known: 0.83
    variation: 0.017
    perceptual: 0.05
    perceptual_output: 0.05
    style: 120
    style_output: 120

trainer:
  batch_size: 6
  lr: 2e-4
  betas: [0.9, 0.999]
