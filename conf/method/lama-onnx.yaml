# The published Big LaMa (Suvorov et al. 2022), from the hub. Tested only on a stand-in with the same inputs and output.
_target_: unmask.inpainters.onnx.OnnxInpainter
path: hf://Carve/LaMa-ONNX/lama_fp32.onnx
size: 512
image_range: [0, 1]
mask_range: [0, 1]
output_range: [0, 255]
check: true
