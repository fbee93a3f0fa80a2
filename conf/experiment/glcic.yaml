# @package _global_
# After Iizuka et al. 2017: squared error alone at first, then one discriminator on a global and a local view.
defaults:
  - base/baseline

task:
  model: {_target_: unmask.networks.baselines.Glcic, size: 256, width: 64}
  losses:
    mse: {_target_: unmask.training.losses.reconstruction.Mse}
    adversarial:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.baselines.discriminators.ContextDiscriminator
        size: ${task.model.size}
        views: [1, "${task.window}"]
        width: ${task.model.width}
        kernel: 5
      inputs: [frame, window]
      start: 0.2
  weights:
    mse: 1
    adversarial: 0.01   # 0.0004, against a mean over the whole of a [0, 1] picture

trainer:
  batch_size: 96
  optimizer: {_target_: torch.optim.Adadelta}
  lr: 1
