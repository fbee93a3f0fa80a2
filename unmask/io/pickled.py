"""Third parties' `.pth` files, read without running code."""

import io
import pickle
import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from torch import Tensor
from torch.serialization import load

_ALLOWED = re.compile(
    r"collections\.OrderedDict|torch\._utils\._rebuild_(tensor|tensor_v2|parameter)|torch\.\w+Storage"
)


class _TensorsOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if not _ALLOWED.fullmatch(f"{module}.{name}"):
            raise pickle.UnpicklingError(f"{module}.{name} is not part of a tensor")
        return super().find_class(module, name)


def read_tensors(path: str | Path) -> dict[str, Tensor]:
    """LPIPS's, Inception's and MTCNN's files predate PyTorch's zip format, which `weights_only` now insists on."""
    content = Path(path).read_bytes()
    if content.startswith(b"PK"):
        return load(io.BytesIO(content), "cpu", weights_only=True)
    reader = SimpleNamespace(
        __name__=__name__, Unpickler=_TensorsOnly, load=lambda *x, **y: _TensorsOnly(*x, **y).load()
    )
    return load(io.BytesIO(content), "cpu", reader, weights_only=False)
