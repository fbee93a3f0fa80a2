# @package _global_
# The recipe behind the shipped prior. It is biased, and its faces are much alike, but it takes two hours on a CPU.
backbone: coarse

task:
  _target_: unmask.training.tasks.perceptual_denoising.PerceptualDenoising
  model:
    _target_: unmask.networks.prior.Prior
    crop: unmask
    unet:
      _target_: unmask.networks.denoiser.FaceUNet
      sample_size: 128
      widths: [64, 128, 192]
      normalised: true
      doubt: 2.2
      least_sigma: 1.1
    scheduler:
      _target_: diffusers.DDPMScheduler
      beta_schedule: squaredcos_cap_v2
      prediction_type: sample
  conditional_share: 0.35
  time_power: 0.7
  features:
    _target_: unmask.training.pretrained.vgg16
    stages: 3
  weights:
    perceptual: 0.3
    adversarial: 0.007

examples:
  _target_: unmask.training.tasks.denoising.examples
  size: ${task.model.unet.sample_size}

trainer:
  steps: 10000
  batch_size: 24
  lr: 1.5e-3
  ema: 0.998
  save_every: 1000
  validation_size: 48
