defaults:
  - _self_
  - detector: own

input: ???              # a photo, a folder tree of photos, or a video file
threshold: ${detector.threshold}  # the least score of a face, up to 1; the shipped detector's is in detector/own.yaml
annotate: true          # false writes no pictures, video or index.html

labels: null            # a file or folder of Pascal VOC, COCO or YOLO labels: adds a report
classes: null           # your class names as ours, such as '{mask: with_mask, bare: without_mask, hat: null}'
held_out: false         # score only the fifth of the photos that training sets aside

segmenter_weights: null # the segmenter, which tells the class for yunet and mtcnn; null is the shipped one
device: auto
tuned: true             # false is plain float32, one photo at a time
batch_size: 16
output: null            # null makes a new folder under outputs/
overwrite: false
resume: false           # finish an interrupted run in output=
