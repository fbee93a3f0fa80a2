_target_: telea.Telea
radius: 3
