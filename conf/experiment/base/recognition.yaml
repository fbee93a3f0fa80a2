# @package _global_
# What the mask-robust recipes share. recognizer= is what they start from: edgeface, dlib, module or scratch.
defaults:
  - /recognizer: edgeface

task:
  _target_: unmask.training.tasks.recognition.MarginTask
  model:
    _target_: unmask.training.tasks.recognition.network
    recognizer: ${recognizer}
    attention: false    # CBAM
    layers: null        # the trunk's layers that it follows; null is each stage of dlib's or timm's networks
    cut: null           # blacken the face from this many eye distances below the eyes
    latent_part: false
  scale: 64
  angle_margin: 0.5     # ArcFace's
  cosine_margin: 0      # CosFace's
  elastic: 0            # the spread of the angle's margin
  weights:
    margin: 1

examples:
  _target_: unmask.training.data.masked_people.examples
  masked_fraction: 0.5

trainer:
  steps: 4000
  batch_size: 64
  lr: 1e-4              # from scratch, about 1e-3
  muon: false
  warmup: 100
  ema: 0.99
  validation_size: 256
