data:
  root: ???       # a folder of sharp, bare face crops, or [several], at the size you will score
  limit: 1000     # faces from each folder, evenly spaced; null takes all
output: null      # gets model.npz; null makes a new folder under outputs/
overwrite: false
resume: false     # finish an interrupted run in output=
