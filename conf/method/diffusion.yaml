# Our own sampler: 8 calls of a network that is shown the known pixels.
_target_: unmask.inpainters.diffusion.DiffusionInpainter
sampler: unmask.inpainters.diffusion.conditional.conditional
conditional: true
steps: 8
eta: 1
weights: null  # a prior's folder or hf://owner/name; null is the shipped one
crop: null  # unmask or ffhq; null is the one saved with the prior
