# A general face detector; the segmenter then tells how each mask is worn.
_target_: unmask.faces.yunet.YuNet
threshold: 0.6
weights_dir: null  # a folder of third-party weights, looked in before any download
