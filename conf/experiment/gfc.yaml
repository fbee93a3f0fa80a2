# @package _global_
# After Li et al. 2017: squared error alone at first; then a local discriminator; then a global one and face parsing.
# The weights and the times of joining are ours.
defaults:
  - base/baseline

task:
  model: {_target_: unmask.networks.baselines.Gfc, size: 128, width: 32, code: 4096}
  losses:
    mse: {_target_: unmask.training.losses.reconstruction.Mse, view: output}
    adversarial_local:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.baselines.discriminators.ContextDiscriminator
        size: ${task.model.size}
        views: ["${task.window}"]
        width: 64
      view: window
      start: 0.3
    adversarial_global:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.baselines.discriminators.ContextDiscriminator
        size: ${task.model.size}
        width: ${task.losses.adversarial_local.discriminator.width}
      start: 0.7
    parsing:
      _target_: unmask.training.losses.features.Parsing
      tokens: {_target_: unmask.networks.dinov2.Dinov2Tokens}
      start: 0.7
  weights: {mse: 1, adversarial_local: 0.003, adversarial_global: 0.003, parsing: 0.005}

trainer:
  batch_size: 16
  lr: 1e-4
