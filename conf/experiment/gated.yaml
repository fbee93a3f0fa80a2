# @package _global_
# After Yu et al. 2019: L1 on both stages, and a hinge loss on every feature of SN-PatchGAN, which sees the mask.
defaults:
  - base/baseline

task:
  model: {_target_: unmask.networks.baselines.DeepFill, size: 256, width: 24}
  losses:
    coarse_l1: {_target_: unmask.training.losses.reconstruction.L1, view: coarse}
    l1: {_target_: unmask.training.losses.reconstruction.L1, view: output}
    adversarial:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.baselines.discriminators.PatchDiscriminator
        inputs: 4
        width: 64
        factors: [1, 2, 4, 4, 4, 4]
        halvings: 6
        kernel: 5
        head: false
      inputs: [pixels, mask]
      masked: false
      objective: hinge
  weights: {coarse_l1: 1, l1: 1, adversarial: 1}

trainer:
  batch_size: 16
  lr: 1e-4
  betas: [0.5, 0.999]
