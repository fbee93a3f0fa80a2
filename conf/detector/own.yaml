# The shipped detector, which also tells how a mask is worn.
_target_: unmask.faces.detector.Detector
threshold: 0.5
weights: null  # the model/ folder of your own training
smallest_face: ${oc.select:smallest_face,12}  # pixels; pictures are scaled to suit, and time goes with their area
