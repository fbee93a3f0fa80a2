# Any ONNX inpainter that takes an image and a mask, with the extra `onnx`.
_target_: unmask.inpainters.onnx.OnnxInpainter
path: null              # a file, or hf://owner/name/file.onnx
size: null              # of the crop; null is the model's own, where that is fixed
image_range: [0, 1]     # black and white
mask_range: [0, 1]      # a known pixel and the hole
output_range: [0, 1]
check: true             # refuse an output that has lost the known pixels, as a wrong range makes it
