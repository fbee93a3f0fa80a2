# The shipped detector, which also tells how a mask is worn.
_target_: unmask.faces.detector.Detector
threshold: 0.4
weights: null  # the model/ folder of your own training
smallest_face: ${oc.select:smallest_face,8}  # pixels; a larger value saves time by its square
