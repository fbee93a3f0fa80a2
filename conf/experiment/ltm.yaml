# @package _global_
# After Look Through Masks (Li et al. 2020): a student on fills copies a teacher's embeddings and their relations.
defaults:
  - base/recognition

teacher: ${recognizer}  # or dlib, edgeface or a run's folder

task:
  _target_: unmask.training.tasks.distillation.DeocclusionDistillation
  teacher: ${teacher}
  inpainter:
    _target_: unmask.inpainters.gan.GanInpainter
    weights: null       # a generator's folder; null is the shipped one
  scale: 32
  angle_margin: 0
  weights:
    embedding: 10
    pairs: 100
    triplets: 200

trainer:
  batch_size: 32
