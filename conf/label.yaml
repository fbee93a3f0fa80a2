defaults:
  - _self_
  - detector: yunet

input: ???            # a tree of photos of people in masks, with no labels
scenes_root: null     # also photos with boxes (VOC, YOLO or COCO), which add bare faces and wrongly worn masks
classes: null         # their class names to ours, as {mask: with_mask}
held_out: 0.2         # the fraction of those scenes left alone, for measuring
data:                 # bare faces for the teacher to learn on, as in `unmask train`
  root: ???
  validation_share: 0.02
  landmarker: shipped
  cache_dir: null
teacher:
  size: 280           # a multiple of 14
  examples: 480
  segmenter_weights: null  # shipped, or a model folder: a second opinion, for another round of self-training
device: auto
seed: 0
output: null          # gets images/ and masks/; null makes a new folder under outputs/
overwrite: false
resume: false         # finish an interrupted run in output=
