# Random weights, for training a mask-robust recipe from scratch.
_target_: unmask.recognition.recognizers.scratch
architecture: edgenext_xx_small   # any of timm's
width: 512                        # numbers in an embedding
size: 112
