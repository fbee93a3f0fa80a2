# @package _global_
defaults:
  - own   # L1, perceptual and adversarial losses, on our faces and holes

task:
  model:
    network: {_target_: mine.Network, width: 64}
  losses:
    spectrum: {_target_: mine.SpectrumLoss}
  weights:
    spectrum: 2
