# The paper's settings: 750 or more network calls, 500 of them with gradients.
_target_: unmask.inpainters.diffusion.finished.FinishedDiffusion
sampler: unmask.inpainters.diffusion.copaint.copaint
steps: 250
jump_length: 10
repeats: 1  # above 1, each jump_length steps are gone over this many times
gradient_steps: 2
rate: 0.02
growth: 1.012
weights: null  # a prior's folder or hf://owner/name; null is the shipped one
crop: null  # unmask or ffhq; null is the one saved with the prior
draft_noise: 1.2  # under which the generator sees the draw; more is nearer to method=gan, and 0 leaves it out
generator_weights: null
detail: false  # true draws large faces at twice the size, as method=gan does
detail_weights: null
