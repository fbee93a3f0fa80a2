# Our own sampler: 8 calls of a network that is shown the known pixels, and one of the generator.
_target_: unmask.inpainters.diffusion.finished.FinishedDiffusion
sampler: unmask.inpainters.diffusion.conditional.conditional
conditional: true
steps: 8
sigma_max: 8  # the noise level of the second call; the first is on pure noise
sigma_min: 0.2  # that of the last
eta: 0  # the fraction of each step's noise that is fresh
weights: null  # a prior's folder or hf://owner/name; null is the shipped one
crop: null  # unmask or ffhq; null is the one saved with the prior
draft_noise: 0.3  # under which the generator sees the draw; more is nearer to method=gan, and 0 leaves it out
generator_weights: null
detail: true  # as in method=gan
detail_weights: null
