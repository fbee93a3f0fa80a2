# Our own sampler: 7 calls of a network that is shown the known pixels, and one of the generator.
_target_: unmask.inpainters.diffusion.finished.FinishedDiffusion
sampler: unmask.inpainters.diffusion.conditional.conditional
conditional: true
steps: 7
eta: 1  # the fraction of each step's noise that is fresh; at 0 the steps are of second order
sigma_min: null  # the noise level of the last call; null spaces the timesteps evenly
sigma_max: 8  # with sigma_min, that of the second call; the first is on pure noise
weights: null  # a prior's folder or hf://owner/name; null is the shipped one
crop: null  # unmask or ffhq; null is the one saved with the prior
draft_noise: 1.2  # under which the generator sees the draw; more is nearer to method=gan, and 0 leaves it out
generator_weights: null
detail: false  # true draws large faces at twice the size, as method=gan does
detail_weights: null
