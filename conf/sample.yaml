defaults:
  - _self_
  - method: gan
  - detector: own
  - prior: null         # for the diffusion samplers; null is the shipped one

input: ???              # a photo, a video or a folder tree
masks: null             # your own masks, under the photos' names; white is the hole
grow: null              # fraction of the face's size that predicted masks grow by; null is 0.024, or 0 for pasted ones
min_face: 20            # smaller faces, in pixels, are left and reported
segmenter_weights: null # a model folder; null is the shipped one
expression: auto        # or neutral or smile: the mouth that method=gan draws
samples: 1              # faces drawn for each by a diffusion method; above 1, also a map of where they differ
format: png             # or same: each photo's own format, and a JPEG's own quality
seed: 0
device: auto
tuned: true             # false is plain float32, one photo at a time
batch_size: 16
output: null            # null makes a new folder under outputs/
overwrite: false
resume: false           # finish an interrupted run in output=
