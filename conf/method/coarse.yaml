_target_: unmask.inpainters.gan.GanInpainter
weights: null   # a model folder; null is the shipped one
refine: false
