# 10 network calls.
_target_: unmask.inpainters.diffusion.finished.FinishedDiffusion
sampler: unmask.inpainters.diffusion.ddrm.ddrm
steps: 10
eta: 0.85
eta_b: 1
noise: 0  # the photo's noise, on a scale of 0 to 1
weights: null  # a prior's folder or hf://owner/name; null is the shipped one
crop: null  # unmask or ffhq; null is the one saved with the prior
draft_noise: 1.2  # under which the generator sees the draw; more is nearer to method=gan, and 0 leaves it out
generator_weights: null
detail: false  # true draws large faces at twice the size, as method=gan does
detail_weights: null
