# The paper's settings: 100 network calls.
_target_: unmask.inpainters.diffusion.finished.FinishedDiffusion
sampler: unmask.inpainters.diffusion.ddnm.ddnm
steps: 100
jump_length: 10
repeats: 1  # above 1, each jump_length steps are gone over this many times
eta: 0.85
noise: 0  # the photo's noise, on a scale of 0 to 1 (above 0 is DDNM+)
weights: null  # a prior's folder or hf://owner/name; null is the shipped one
crop: null  # unmask or ffhq; null is the one saved with the prior
draft_noise: 1.2  # under which the generator sees the draw; more is nearer to method=gan, and 0 leaves it out
generator_weights: null
detail: false  # true draws large faces at twice the size, as method=gan does
detail_weights: null
