# @package _global_
# A baseline for `unmask detect detector=faster-rcnn`.
defaults:
  - base/scenes
  - _self_

task:
  _target_: unmask.training.tasks.faster_rcnn.TwoStageDetection
  model:
    _target_: unmask.networks.faster_rcnn.FasterRcnnNetwork
    width: 64
    blocks: [2, 2, 2]
    proposals: 150

trainer:
  steps: 4000
  batch_size: 16
  lr: 6e-4
