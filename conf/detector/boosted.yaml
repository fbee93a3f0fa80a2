# A baseline: a general face detector, then boosted Haar, LBP or HOG features for the class.
_target_: unmask.faces.baselines.classified.ClassifiedFaces
kind: boosted
threshold: 0.6
weights: null  # the output of `unmask fit_detector model=boosted`
finder: yunet  # or own, for the same boxes as ours
