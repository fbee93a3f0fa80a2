# @package _global_
# After MaskInv (Huber et al. 2021): ElasticArcFace, and a frozen teacher's embedding of the bare face.
defaults:
  - base/recognition

teacher: ${recognizer}  # or dlib, edgeface or a run's folder

task:
  _target_: unmask.training.tasks.distillation.Distillation
  teacher: ${teacher}
  elastic: 0.05
  weights:
    embedding: 30
