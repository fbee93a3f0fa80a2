# Your own nn.Module, from (N, 3, size, size) RGB faces in [-1, 1] to (N, D) embeddings. It can be trained against.
_target_: unmask.recognition.recognizers.module
network: null       # recognizer.network='{_target_: my_module.MyNetwork}'
weights: null       # its state dict, as .safetensors or .pt; null keeps the weights that it is built with
name: null          # null is the class's name
size: 112
template: arcface   # or dlib, or five [x, y] fractions of the side: eyes, nose tip, mouth corners
