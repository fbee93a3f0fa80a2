seed: 0
output: null   # null makes a new folder under outputs/
overwrite: false
resume: false  # finish an interrupted run in output=
