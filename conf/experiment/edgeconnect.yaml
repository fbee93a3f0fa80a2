# @package _global_
# After Nazeri et al. 2019: edges are learnt from a discriminator and its features alone.
# Both generators train at once, the painter on true edges at first.
defaults:
  - base/baseline

task:
  _target_: unmask.training.tasks.baselines.EdgeInpainting
  model: {_target_: unmask.networks.baselines.EdgeConnect, size: 256, width: 64, blocks: 8}
  features: {_target_: unmask.training.pretrained.vgg16, stages: 5}
  joint_start: 0.7
  losses:
    adversarial_edges:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.baselines.discriminators.PatchDiscriminator
        inputs: 2
        width: ${task.model.width}
      view: edges
      masked: false
      matching: 10
    l1: {_target_: unmask.training.losses.reconstruction.L1, view: output}
    perceptual: {_target_: unmask.training.losses.features.Content, view: output}
    style: {_target_: unmask.training.losses.features.Style, view: hole, first: 1}
    adversarial:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.baselines.discriminators.PatchDiscriminator
        width: ${task.model.width}
      view: output
      masked: false
  weights:
    adversarial_edges: 1
    l1: 3             # 1, on a [0, 1] picture and over the hole's part of the frame
    perceptual: 0.1
    style: 250
    adversarial: 0.1

trainer:
  batch_size: 8
  lr: 1e-4
  betas: [0.0, 0.9]
  discriminator: {lr: 1e-5}
