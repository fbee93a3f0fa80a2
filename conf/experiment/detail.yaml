# @package _global_
# The recipe behind the shipped detail network. It needs sharp faces of 300 px or more.
task:
  _target_: unmask.training.tasks.detail.Detailing
  model:
    _target_: unmask.networks.detail.DetailNetwork
    size: 512
    width: 32
  features:
    _target_: unmask.training.pretrained.PrunedVgg
    widths: [32, 48, 96, 96]
  window: 0.25
  losses:
    l1: {_target_: unmask.training.losses.reconstruction.L1}
    perceptual: {_target_: unmask.training.losses.reconstruction.Perceptual}
    adversarial:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.discriminators.PyramidDiscriminator
        feature_widths: ${task.features.widths}
        width: 16
      inputs: [pixels, 1, 2, 3]
  weights:
    l1: 2
    perceptual: 1
    adversarial: 0.04

examples:
  _target_: unmask.training.tasks.inpainting.examples
  size: ${task.model.size}
  jaw_share: 0.4

trainer:
  steps: 4000
  batch_size: 4
  lr: 5e-4
  betas: [0.8, 0.99]
  ema: 0.99
  validation_size: 48
