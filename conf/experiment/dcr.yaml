# @package _global_
# After DCR (Geng et al. 2020): softmax, and a ranking loss between each person's masked and bare centres.
defaults:
  - base/recognition

task:
  _target_: unmask.training.tasks.recognition.DomainRanking
  scale: 32
  angle_margin: 0
  ranking_margin: 0.5
  weights:
    ranking: 10
