# @package _global_
defaults:
  - prior-256
  - smoke/schedule

task:
  model:
    unet:
      sample_size: 32
      block_out_channels: [8, 8, 8, 8, 8, 8]
      layers_per_block: 1
      norm_num_groups: 2
