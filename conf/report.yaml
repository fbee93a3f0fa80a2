defaults:
  - _self_
  - recognizer: dlib   # for the identity metric

# Score folders of results. Files are matched by relative name, whatever their suffix.
pred: null            # a folder of results, [several] or {name:folder}; a whole output of `unmask sample` will do
truth: null           # the bare faces; null leaves the metrics that need none
masks: null           # true masks, white on the hole: adds the hole metrics and a flat-fill row
masked: null          # the masked inputs: adds their row
pred_masks: null      # predicted masks, a folder for each of pred: adds IoU and Dice

# Or start from bare faces: draw masks (or take the holes in masks=), then run, time and score each method.
faces: null
methods: null         # methods, trained runs and sweeps, such as [gan,runs/a,sweep] or {Ours:runs/a}
true_masks: true      # false makes the methods find the masks themselves
seed: 0
config_dir: null      # where methods of your own are; --config-dir sets it

real: null            # any bare faces, for FID, KID and FD-DINOv2; null uses the truth
# null is all that apply of: psnr ssim mae lpips edges fid kid fd_dinov2 niqe niqe_face brisque identity iou dice
# Videos get flicker too, and by default only psnr ssim mae lpips edges iou dice of those.
# [psnr,ssim,mae,edges,niqe_face,identity,iou,dice] need no download.
metrics: null
crop: null            # hole scores the square around the hole, where blur cannot hide
weights_dir: null     # a folder of third-party weights, looked in before any download
niqe_face_path: null  # your own model from `unmask fit_niqe`
device: auto          # or cpu, cuda, mps

groups: null          # a CSV with a column of picture names, to break the results down by its other columns
by: null              # which of those columns; null is each with at most 12 values
baselines: true       # the masked-input and flat-fill rows
examples: 2           # faces shown for each of best, median and worst; 0 keeps all faces out of the report
show: null            # the faces of figure.pdf and figure.png, such as [0009,ann/1]; null is four, spread by name

output: null          # null makes a new folder under outputs/
overwrite: false
resume: false         # finish an interrupted run in output=
