# @package _global_
# After MTArcFace (Montero et al. 2022): ArcFace, and a head that says whether a mask is worn.
defaults:
  - base/recognition

task:
  _target_: unmask.training.tasks.recognition.MultiTask
  weights:
    wears: 1
