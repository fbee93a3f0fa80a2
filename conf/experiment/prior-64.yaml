# @package _global_
# An unbiased 64 px prior, with or without the known pixels, for a GPU. It has not been run at length.
task:
  _target_: unmask.training.tasks.denoising.Denoising
  model:
    _target_: unmask.networks.prior.Prior
    crop: unmask
    unet:
      _target_: unmask.networks.uvit.UViT
      sample_size: 64
      widths: [64, 128, 192]
      depths: [3, 5, 5]
    scheduler:
      _target_: diffusers.DDPMScheduler
      beta_schedule: squaredcos_cap_v2
      prediction_type: sample
  conditional_share: 0.45
  time_power: 0.9
  variety: 0.5

examples:
  _target_: unmask.training.tasks.denoising.examples
  size: 128   # bent at this size and then averaged down, so that the prior's pictures are as sharp as those it is given

trainer:
  steps: 12000
  batch_size: 384
  lr: 2e-3
  warmup: 200
  weight_decay: 0.1
  ema: 0.999
  log_every: 100
  save_every: 2000
  validation_size: 256
