"""What an ONNX recogniser's graph says of the input that it needs."""

import numpy as np

from unmask.errors import UnmaskError
from unmask.io.extras import require
from unmask.io.onnx import OnnxModel

_LEVELS = 16  # a constant above this is in levels of 0 to 255, not in units of [0, 1] or [-1, 1]


class OnnxGraph:
    def __init__(self, model: OnnxModel) -> None:
        self.path, self.graph, self.onnx = model.files[0], model.graph, require("onnx", "onnx")

    def normalises(self, input_name: str) -> bool:
        """Whether it takes levels of 0 to 255, as InsightFace's MXNet models do.

        InsightFace's loader looks for nodes named Sub and Mul. Exporters name nodes freely, so we read the first step.
        """
        node = next((node for node in self.graph.node if input_name in node.input and node.op_type != "Shape"), None)
        if node is None:
            return False
        match node.op_type:
            case "Identity" | "Cast" | "Transpose" | "Reshape":
                return self.normalises(node.output[0])
            case "BatchNormalization":
                return self._size(node.input[3]) > _LEVELS
            case "Sub" | "Add" | "Div" | "Mul" as operation:
                size = max(map(self._size, node.input))
                if 0 < size < 1 / _LEVELS if operation == "Mul" else size > _LEVELS:
                    return True
                raise UnmaskError(
                    f"{self.path} rescales its input, from a range that it does not state; give recognizer.mean= and "
                    "recognizer.std=: 0 and 1 for levels of 0 to 255, 0 and 255 for [0, 1], both 127.5 for [-1, 1]"
                )
        return False

    def _size(self, name: str) -> float:
        """The mean magnitude of a constant, or 0 if it is computed."""
        tensors = [tensor for tensor in self.graph.initializer if tensor.name == name]
        for node in self.graph.node:
            if node.op_type == "Constant" and name in node.output:
                tensors += [attribute.t for attribute in node.attribute if attribute.name == "value"]
        if not tensors:
            return 0
        return float(np.abs(self.onnx.numpy_helper.to_array(tensors[0], str(self.path.parent))).mean())
