# A baseline: torchvision's two-stage detector. It finds no landmarks, and takes every face to be upright.
_target_: unmask.faces.baselines.faster_rcnn.FasterRcnn
threshold: 0.7
weights: null           # the output of `unmask train experiment=faster-rcnn`
verifier_weights: null  # the output of `unmask fit_detector model=verifier`, which removes false faces
smallest_face: ${oc.select:smallest_face,12}  # pixels; pictures are scaled to suit
