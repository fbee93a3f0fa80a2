# OpenCV's SFace, from the hub. It normalises its own input.
defaults:
  - onnx

path: hf://opencv/face_recognition_sface/face_recognition_sface_2021dec.onnx
name: sface
mean: 0
std: 1
