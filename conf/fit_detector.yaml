model: ???              # boosted (AdaBoost), svm, or verifier (a broad learner that removes Faster R-CNN's false faces)
features: null          # haar, lbp, hog or resnet18; null is resnet18 for svm and hog for the others
input: ???              # photos with boxes, in Pascal VOC, YOLO or COCO
labels: null            # where their labels are, if not under input
classes: null           # their class names to ours, as {mask: with_mask}
held_out: 0.2           # the fraction of photos left alone, for `unmask detect held_out=true`
copies: 4               # of each face, mirrored and framed anew

rounds: 400             # boosted: stumps for each class
c: 1.0                  # svm: the cost of a face on the wrong side of the margin
ridge: 1000             # verifier: the penalty on its weights
detector_weights: null  # verifier: the Faster R-CNN whose faces it judges

device: auto
seed: 0
output: null            # gets config.json and model.safetensors; null makes a new folder under outputs/
overwrite: false
resume: false           # start an interrupted run in output= again
