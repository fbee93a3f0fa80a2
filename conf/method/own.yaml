# A network of your own, trained by experiment=own.
_target_: unmask.inpainters.own.OwnInpainter
weights: null   # the run's folder
network: null   # null is the run's, if --config-dir names its class; or '{_target_: my_module.MyNetwork}'
