defaults:
  - _self_
  - detector: own

input: ???              # a photo or a folder tree of bare faces
style: null             # surgical, cup, fold, cloth or gaiter; null draws one for each face
wear: null              # proper, under_nose or chin; null is mostly proper
smallest_face: 28       # pixels; the detector looks for none smaller, and none under 28 gets a mask
segmenter_weights: null # a model folder; null is the shipped one
seed: 0
device: auto
tuned: true             # false is plain float32, one photo at a time
batch_size: 16
output: null            # null makes a new folder under outputs/
overwrite: false
resume: false           # finish an interrupted run in output=
