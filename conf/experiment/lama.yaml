# @package _global_
# After Suvorov et al. 2022 (LaMa-Fourier): no loss on the hole's pixels, only on features with a wide field of view.
# Its ResNet-50 for segmentation is a ResNet-18 for ImageNet here.
defaults:
  - base/baseline

task:
  model: {_target_: unmask.networks.baselines.Lama, size: 256, width: 64, blocks: 9}
  losses:
    l1_known: {_target_: unmask.training.losses.reconstruction.L1, view: known}
    perceptual: {_target_: unmask.training.losses.features.WideField, view: output, stages: 4}
    adversarial:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.baselines.discriminators.PatchDiscriminator
        width: ${task.model.width}
        factors: [1, 2, 4, 8, 8]
        halvings: 4
      matching: 2     # 100 on the mean of five layers, over the weight below
      r1: 0.001
  weights:
    l1_known: 4       # 10, on the whole of a [0, 1] picture
    perceptual: 30
    adversarial: 10

trainer:
  batch_size: 30
  lr: 1e-3
  betas: [0.9, 0.999]
  discriminator: {lr: 1e-4}
