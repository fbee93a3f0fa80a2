# A network of your own, trained by experiment=own.
_target_: unmask.inpainters.own.OwnInpainter
weights: null   # the run's folder
network: null   # as in training: method.network='{_target_: my_module.MyNetwork}'
