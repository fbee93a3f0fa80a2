# @package _global_
# After Jam et al. 2021: a Wasserstein critic and no loss on pixels. VGG's third stage sees the face, and the hole alone.
defaults:
  - base/baseline

task:
  model: {_target_: unmask.networks.baselines.RmNet, size: 256, width: 64}
  features: {_target_: unmask.training.pretrained.vgg16, stages: 3}
  losses:
    perceptual: {_target_: unmask.training.losses.features.Content, first: 2, squared: true}
    reverse_mask: {_target_: unmask.training.losses.features.Content, view: hole, first: 2, squared: true}
    adversarial:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.baselines.discriminators.ContextDiscriminator
        size: ${task.model.size}
        width: ${task.model.width}
        kernel: 3
      objective: wasserstein
  weights: {perceptual: 0.6, reverse_mask: 0.4, adversarial: 0.001}

trainer:
  batch_size: 5
  lr: 1e-4
  betas: [0.9, 0.999]
