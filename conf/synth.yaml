defaults:
  - _self_
  - detector: own

input: ???              # a photo, a video or a folder tree of bare faces
style: null             # surgical, cup, fold, cloth or gaiter; [a,b] or {a:0.7,b:0.3} is a mix; null mixes all
wear: null              # proper, under_nose or chin, or a mix as for style; null is mostly proper
color: null             # navy, #0473e2, [4,115,226] or a list such as [navy,white]; null is each style's own
template: null          # your own cut-out mask pictures: a PNG, a folder, MaskTheFace's masks.cfg, or a list
smallest_face: 28       # pixels; the detector looks for none smaller, and none under 28 gets a mask
segmenter_weights: null # a model folder; null is the shipped one
seed: 0
device: auto
tuned: true             # false is plain float32, one photo at a time
batch_size: 16
output: null            # null makes a new folder under outputs/
overwrite: false
resume: false           # finish an interrupted run in output=
