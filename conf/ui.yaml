defaults:
  - _self_
  - detector: own

methods: [gan, diffusion, coarse, identity, ddnm, ddrm, repaint-quick, copaint-quick]  # offered on the page
port: 7860              # on 127.0.0.1 only
browser: true           # open the page
grow: null              # fraction of the face's size that predicted masks grow by; null is 0.024, or 0 for pasted ones
min_face: 20            # smaller faces, in pixels, are left
segmenter_weights: null # a model folder; null is the shipped one
device: auto
tuned: true
output: null            # where Save writes; null makes a new folder under outputs/
config_dir: null        # set by --config-dir, for your own methods
