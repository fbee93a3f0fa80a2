# Any ONNX model, with the extra `onnx`. These defaults suit InsightFace's ArcFace models.
_target_: unmask.recognition.recognizers.onnx
path: ???           # a file, or hf://owner/name/file.onnx
name: onnx
size: 112
template: arcface   # or dlib, or five [x, y] fractions of the side: eyes, nose tip, mouth corners
mean: null          # of levels from 0 to 255; one number or three
std: null           # by default both are 127.5, or 0 and 1 if the graph normalises its input
bgr: false
