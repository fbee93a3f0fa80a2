# A run of one of the mask-robust recipes.
_target_: unmask.recognition.recognizers.trained
weights: ???    # its folder
name: null      # null is the folder's name
