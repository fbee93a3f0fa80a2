# @package _global_
# The recipe behind the shipped diffusion prior, which is also the network of `method=diffusion`.
task:
  _target_: unmask.training.tasks.denoising.Denoising
  model:
    _target_: unmask.networks.prior.Prior
    crop: unmask
    unet:
      _target_: unmask.networks.denoiser.FaceUNet
      sample_size: 160
      widths: [96, 160, 192]
      normalised: true
    scheduler:
      _target_: diffusers.DDPMScheduler
      beta_schedule: squaredcos_cap_v2
      prediction_type: sample
  conditional_share: 0.25
  variety: 0.5
  time_power: 0.8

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
