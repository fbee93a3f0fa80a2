# Your own function, from (N, size, size, 3) uint8 RGB faces to (N, D) embeddings.
_target_: unmask.recognition.recognizers.Recognizer
function: ???       # such as my_package.embed
name: ${.function}
size: 112
template: arcface   # or dlib, or five [x, y] fractions of the side: eyes, nose tip, mouth corners
