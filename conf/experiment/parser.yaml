# @package _global_
# The recipe behind the shipped parser. It needs parsing maps, in a folder ROOT-parsing beside data.root.
task:
  _target_: unmask.training.tasks.parsing.Parsing
  model:
    _target_: unmask.networks.parser.Parser
    widths: [32, 48, 64, 96]
  tokens:
    _target_: unmask.networks.dinov2.Dinov2Tokens

examples:
  _target_: unmask.training.tasks.parsing.examples

trainer:
  steps: 2000
  batch_size: 4
  lr: 3e-3
  warmup: 20
  ema: 0.99
  save_every: 1000
  validation_size: 48
