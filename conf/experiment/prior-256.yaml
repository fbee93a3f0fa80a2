# @package _global_
# A standard diffusers U-Net of the size of the public face DDPMs, for GPUs. It is a plain prior only.
task:
  _target_: unmask.training.tasks.denoising.Denoising
  model:
    _target_: unmask.networks.prior.Prior
    crop: unmask
    unet:
      _target_: diffusers.UNet2DModel
      sample_size: 256
      block_out_channels: [128, 128, 256, 256, 512, 512]
      down_block_types: [DownBlock2D, DownBlock2D, DownBlock2D, DownBlock2D, AttnDownBlock2D, DownBlock2D]
      up_block_types: [UpBlock2D, AttnUpBlock2D, UpBlock2D, UpBlock2D, UpBlock2D, UpBlock2D]
    scheduler:
      _target_: diffusers.DDPMScheduler
      beta_schedule: squaredcos_cap_v2
      prediction_type: v_prediction

examples:
  _target_: unmask.training.tasks.denoising.examples
  size: ${task.model.unet.sample_size}

trainer:
  steps: 300000
  batch_size: 64
  lr: 2e-4
  warmup: 1000
  ema: 0.9995
  save_every: 5000
  validation_size: 64
