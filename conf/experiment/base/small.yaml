# @package _global_
# The baselines on a CPU: 128 px and our optimiser, since the papers' rates are meant for days of training.
task:
  model:
    size: 128

trainer:
  steps: 3000
  batch_size: 8
  optimizer: null
  muon: true
  lr: 1e-3
  betas: [0.8, 0.99]
  ema: 0.995
  save_every: 500
