# @package _global_
# After Pathak et al. 2016: squared error, and a little of an adversarial loss, on the hole.
defaults:
  - base/baseline

task:
  model: {_target_: unmask.networks.baselines.ContextEncoder, size: 128, width: 64}
  losses:
    mse: {_target_: unmask.training.losses.reconstruction.Mse}
    adversarial:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.baselines.discriminators.ContextDiscriminator
        size: ${task.model.size}
        views: ["${task.window}"]
        width: ${task.model.width}
      view: window
  weights: {mse: 0.999, adversarial: 0.001}

trainer:
  batch_size: 64
  lr: 2e-3
  betas: [0.5, 0.999]
  discriminator: {lr: 2e-4}
