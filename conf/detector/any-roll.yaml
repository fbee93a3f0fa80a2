# Our detector on all four quarter turns of each picture, for faces that lie down. It takes four times as long.
defaults:
  - own
  - _self_

_target_: unmask.faces.any_roll.AnyRollDetector
