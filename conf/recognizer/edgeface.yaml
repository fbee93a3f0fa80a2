# EdgeFace (George et al. 2024), a modern recogniser. CC BY-NC-SA 4.0, as is whatever is fine-tuned from it.
_target_: unmask.recognition.recognizers.edgeface
weights: null   # a file or hf://owner/name/file of any of its sizes; null is the hub's Idiap/EdgeFace-XXS
name: edgeface
