defaults:
  - _self_
  - experiment: gan

data:
  root: ???                 # a tree of face photos, [several], or a folder with clean/, masked/ and masks/
  validation_share: 0.02    # split by person where folders name people
  landmarker: shipped       # for photos without a landmarks*.csv: shipped or dlib
  cache_dir: null           # where the cut-out faces are kept; null is the user's cache

trainer:
  steps: 1000
  minutes: null             # fit the schedule to this time instead of to steps
  stop_after: null          # end at this step, leaving the schedule as it is
  batch_size: 16            # examples a step, over all processes and accumulation
  accumulate: 1
  echo: 1                   # use each example this often, varied anew, where the loaders cannot keep up with a GPU
  lr: 2e-3
  warmup: 50
  muon: true                # false is AdamW for every layer
  betas: [0.9, 0.99]
  weight_decay: 0.05        # of hidden layers
  optimizer: null           # in place of Muon and AdamW, such as {_target_: torch.optim.SGD, momentum: 0.9}
  discriminator:            # the discriminators' own optimiser; null is the value above
    lr: null
    betas: null
    weight_decay: null
    muon: null
    optimizer: null
  schedule: linear          # after the warm-up: linear (over the last 70%), cosine, constant, or {_target_: FUNCTION}
  ema: 0.995
  precision: auto           # "no", bf16 or fp16; auto is the launcher's choice, else bf16 where it is native
  channels_last: true
  compile: false
  workers: null             # loaders per process; null is 0 on a CPU and up to 8 on a GPU
  log_every: 50
  save_every: 500           # validate and write a checkpoint
  keep: 3
  validation_size: 128

init: null                  # start from these weights: a model folder, a run (with its discriminators), or `shipped`
backbone: null              # without init=, what the model's trunk starts from: resnet18 (ImageNet) or the shipped coarse stage
tracker: null               # wandb also sends scalars, config and grids there
seed: 0
output: null                # null makes a new folder under outputs/
resume: false               # continue the run in output=
allow_changes: false        # resume even though settings that affect the result have changed
overwrite: false            # start again in a folder that holds a run, deleting its checkpoints
