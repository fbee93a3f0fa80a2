defaults:
  - _self_
  - recognizer: dlib
  - detector: own

data:
  root: ???             # a folder for each person, CFP as it is distributed, or an InsightFace .bin file
pairs: null             # a file like LFW's or MFR2's, or CFP's Protocol/Split/FF; null is every pair, up to 50,000 of each kind
labels: null            # a label file like MFR2's; null looks for *_labels.txt in data.root
draw_masks: null        # null draws them unless the labels, or else the detector, find real ones
pasted: false           # true pastes flat cut-out masks, as MaskTheFace does, in place of drawing worn ones
methods: [gan, identity]  # names, and folders of runs or sweeps
robust: []              # runs or sweeps of the mask-robust recipes; each is a row alone and after each method
config_dir: null        # where methods of your own are; --config-dir sets it

grow: null              # as in `unmask sample`; 0 keeps all real skin, and a rim of the mask with it
discard_below: 0.7      # the discarded row keeps the face to this many eye distances below the eyes
eum_weights: null       # from `unmask train experiment=eum`; null is the shipped one, for dlib
hariri: false           # add the bag of ImageNet features; it downloads ResNet-18
classical: false        # also run robust PCA, LBP and PSO-tuned KNN
groups: null            # a CSV with a column of photo names, to break the results down by its other columns
by: null                # which of those columns; null is each with at most 12 values

smallest_face: 24       # pixels; smaller faces are not looked for
segmenter_weights: null # a model folder; null is the shipped one
cache_dir: null         # where embeddings are kept; null is the output, and naming a folder lets runs share them
seed: 0
device: auto
tuned: true             # false runs the methods in plain float32
output: null            # null makes a new folder under outputs/
overwrite: false
resume: false           # finish an interrupted run in output=
