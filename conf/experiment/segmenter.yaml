# @package _global_
# The recipe behind the shipped segmenter.
backbone: resnet18

data:
  real_root: null   # the output of `unmask label`; null trains on drawn masks alone

task:
  _target_: unmask.training.tasks.segmentation.Segmentation
  model:
    _target_: unmask.networks.segmenter.Segmenter
    size: 128
    width: 64
    blocks: [1, 2, 1]
    knows_stickers: true
  weights:
    mask: 1
    landmarks: 5
    wear: 0.15
    sticker: 0.1

examples:
  _target_: unmask.training.tasks.segmentation.examples
  size: ${task.model.size}
  real_share: 0.3

trainer:
  steps: 3000
  batch_size: 32
  lr: 1.2e-3
