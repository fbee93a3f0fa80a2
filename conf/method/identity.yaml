# The generator, tuned with an identity loss through dlib's recogniser.
_target_: unmask.inpainters.gan.GanInpainter
weights: null   # a model folder; null is the shipped one
shipped: identity
