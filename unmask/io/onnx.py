"""Opening an ONNX model, from a file or the hub."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unmask.errors import UnmaskError
from unmask.io.extras import require
from unmask.io.hub import HUB, locate_file

_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}


class OnnxModel(NamedTuple):
    session: Any  # on the CPU
    graph: Any
    files: list[Path]  # the model, then any weights kept beside it
    dtypes: dict[str, type]  # of its inputs, by name


def open_onnx(path: str) -> OnnxModel:
    """A file or `hf://owner/name/file.onnx`."""
    runtime, onnx, file = require("onnxruntime", "onnx"), require("onnx", "onnx"), locate_file(path)
    try:
        graph = onnx.load(file, "protobuf", load_external_data=False).graph
        entries = (entry for tensor in graph.initializer for entry in tensor.external_data)
        beside = sorted({entry.value for entry in entries if entry.key == "location"})
        if path.startswith(HUB):
            for name in beside:
                locate_file(f"{path.rpartition('/')[0]}/{name}")
        session = runtime.InferenceSession(file, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        raise UnmaskError(f"cannot load {path}: {str(error).splitlines()[0]}") from error
    if unknown := [entry.type for entry in session.get_inputs() if entry.type not in _TYPES]:
        raise UnmaskError(f"{path} takes {unknown[0]}; expected one of {', '.join(_TYPES)}")
    dtypes: dict[str, type] = {entry.name: _TYPES[entry.type] for entry in session.get_inputs()}
    return OnnxModel(session, graph, [file, *(file.parent / name for name in beside)], dtypes)
