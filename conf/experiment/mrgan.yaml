# @package _global_
# After Khan et al. 2019: an inpainter and a refiner, each with its discriminator. The weights are those of `gumf`.
defaults:
  - base/baseline

task:
  model: {_target_: unmask.networks.baselines.MrGan, size: 256, width: 64}
  features: {_target_: unmask.training.pretrained.vgg16, stages: 4, calibrated: false}
  losses:
    coarse_l1: {_target_: unmask.training.losses.reconstruction.L1, view: coarse}
    coarse_ssim: {_target_: unmask.training.losses.reconstruction.Ssim, view: coarse}
    adversarial_coarse:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.baselines.discriminators.PatchDiscriminator
        width: ${task.model.width}
      view: coarse
    l1: {_target_: unmask.training.losses.reconstruction.L1}
    ssim: {_target_: unmask.training.losses.reconstruction.Ssim, view: window}
    perceptual: {_target_: unmask.training.losses.reconstruction.Perceptual, view: window}
    adversarial:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.baselines.discriminators.PatchDiscriminator
        width: ${task.model.width}
  weights:
    coarse_l1: 0.5
    coarse_ssim: 0.5
    adversarial_coarse: 0.01
    l1: 0.5
    ssim: 0.5
    perceptual: 1
    adversarial: 0.01

trainer:
  batch_size: 16
  lr: 2e-4
  betas: [0.5, 0.999]
