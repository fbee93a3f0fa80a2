# @package _global_
# Any nn.Module that maps images and holes to a fill, on a pixel, a perceptual and an adversarial loss.
task:
  _target_: unmask.training.tasks.inpainting.Inpainting
  model:
    _target_: unmask.networks.own.OwnNetwork
    size: 256
    network: null   # task.model.network='{_target_: my_module.MyNetwork}'
  features:
    _target_: unmask.training.pretrained.PrunedVgg
    widths: [32, 64, 128, 192, 192]
  window: 0.625
  variety: 0.45
  losses:
    l1: {_target_: unmask.training.losses.reconstruction.L1}
    perceptual: {_target_: unmask.training.losses.reconstruction.Perceptual, view: window}
    adversarial:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.discriminators.PyramidDiscriminator
        feature_widths: ${task.features.widths}
        width: 32
      inputs: [pixels, 1, 2, 3]
      view: window
  weights:
    l1: 1
    perceptual: 1.5
    adversarial: 0.05

examples:
  _target_: unmask.training.tasks.inpainting.examples
  size: ${task.model.size}

trainer:
  steps: 10000
  batch_size: 8
  lr: 1e-3
  betas: [0.8, 0.99]
