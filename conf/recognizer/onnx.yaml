# Any ONNX model, with the extra `onnx`. These defaults suit InsightFace's ArcFace models.
_target_: unmask.recognition.recognizers.onnx
path: ???           # a file, or hf://owner/name/file.onnx
name: onnx
size: 112
template: arcface   # or dlib, or five [x, y] shares of the side: eyes, nose tip, mouth corners
mean: 127.5         # of levels from 0 to 255; one number or three
std: 127.5
bgr: false
