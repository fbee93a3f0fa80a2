_target_: unmask.inpainters.gan.GanInpainter
weights: null   # a model folder; null is the shipped one
detail: true    # draw large faces at twice the size
detail_weights: null
