# @package _global_
defaults:
  - own
  - smoke/pyramid

task:
  model:
    size: 128
    network: {_target_: unmask.networks.own.TinyNetwork}
