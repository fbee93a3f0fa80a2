# The generator, tuned so that recognisers find the result nearer its owner.
_target_: unmask.inpainters.gan.GanInpainter
weights: null   # a model folder; null is the shipped one
shipped: identity
