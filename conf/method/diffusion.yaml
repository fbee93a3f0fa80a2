# Our own sampler: 7 calls of a network that is shown the known pixels, and one of the generator.
_target_: unmask.inpainters.diffusion.finished.FinishedDiffusion
sampler: unmask.inpainters.diffusion.conditional.conditional
conditional: true
steps: 7
eta: 1
draft_noise: 1.2  # under which the generator sees the sample; more is nearer to method=gan, and 0 leaves the generator out
weights: null  # a prior's folder or hf://owner/name; null is the shipped one
generator_weights: null
crop: null  # unmask or ffhq; null is the one saved with the prior
