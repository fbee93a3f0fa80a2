_target_: unmask.inpainters.flat.FlatInpainter
