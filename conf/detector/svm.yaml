# A baseline: a general face detector, then a support vector machine on frozen deep features for the class.
_target_: unmask.faces.baselines.classified.ClassifiedFaces
kind: svm
threshold: 0.6
weights: null  # the output of `unmask fit_detector model=svm`
finder: yunet  # or own, for the same boxes as ours
