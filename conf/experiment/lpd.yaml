# @package _global_
# After LPD (Ding et al. 2020): the whole face and a detected part go through one trunk.
defaults:
  - base/recognition

task:
  _target_: unmask.training.tasks.recognition.LatentPartDetection
  model:
    latent_part: true
  weights:
    part: 10
