# @package _global_
# The recipe behind the shipped generator: stage one decides the layout, and stage two draws it.
task:
  _target_: unmask.training.tasks.layout.LayoutInpainting
  model:
    _target_: unmask.networks.layout_generator.LayoutGenerator
    size: 256
    coarse_widths: [64, 128, 192]
    dilations: [1, 2, 3]
    renderer_widths: [32, 48, 96, 160]
    renderer_blocks: [1, 2, 3]
  features:
    _target_: unmask.training.pretrained.PrunedVgg
    widths: [32, 64, 128, 192, 192]
  tokens:
    _target_: unmask.networks.dinov2.Dinov2Tokens
    size: [98, 126]
    blocks: [4, 8]
  window: [0.625, 0.5]
  refine_every: 2
  predicted_fraction: 0.4
  draft_share: 0.1
  variety: 0.45
  losses:
    coarse_l1: {_target_: unmask.training.losses.reconstruction.L1, coarse: true}
    coarse_l2: {_target_: unmask.training.losses.reconstruction.L2, coarse: true}
    layout: {_target_: unmask.training.losses.layout.Layout}
    expression: {_target_: unmask.training.losses.layout.Expression}
    l1: {_target_: unmask.training.losses.reconstruction.L1}
    perceptual: {_target_: unmask.training.losses.reconstruction.Perceptual, view: window}
    semantic: {_target_: unmask.training.losses.reconstruction.Semantic, view: window}
    adversarial:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator:
        _target_: unmask.networks.discriminators.PyramidDiscriminator
        feature_widths: ${task.features.widths}
        width: 32
      inputs: [pixels, 1, 2, 3]
      view: window
    adversarial_tokens:
      _target_: unmask.training.losses.adversarial.Adversarial
      discriminator: {_target_: unmask.networks.discriminators.TokenDiscriminator, inputs: 768}
      inputs: [tokens]
      view: window
  weights:
    coarse_l1: 0.5
    coarse_l2: 3
    layout: 0.4
    expression: 0.03
    l1: 0.7
    perceptual: 1.5
    semantic: 2
    adversarial: 0.03
    adversarial_tokens: 0.01

examples:
  _target_: unmask.training.tasks.inpainting.examples
  size: ${task.model.size}
  parser: shipped   # labels the faces that have no parsing map: shipped, a parser's folder, or null
  rare_share: 0.15

trainer:
  steps: 20000
  batch_size: 12
  lr: 1e-3
  betas: [0.8, 0.99]
  ema: 0.997
  validation_size: 96
  discriminator:
    lr: 1e-3
    betas: [0.5, 0.99]
