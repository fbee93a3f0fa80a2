"""InsightFace's verification sets (lfw.bin, cfp_fp.bin, ...): a pickle of encoded pictures and a flag for each pair.

Nothing that the pickle names is imported or called. The few names that such files use stand for readers of our own.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from unmask.errors import UnmaskError


class _Dtype:
    def __init__(self, code: str | bytes, *_: object) -> None:
        self.code = code.decode() if isinstance(code, bytes) else code
        if self.code not in ("b1", "u1", "i1", "i4", "i8", "f4", "f8"):
            raise pickle.UnpicklingError(f"it holds an array of {self.code}, not of bytes or flags")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.code = (">" if state[1] in (">", b">") else "<") + self.code


class _Array:
    values: np.ndarray

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.values = _from_buffer(state[-1], state[-3])


def _from_buffer(data: bytes, dtype: _Dtype, *_: object) -> np.ndarray:
    return np.frombuffer(data, dtype.code)


def _as_bytes(data: Any = b"", *_: object) -> bytes:
    return data.encode("latin-1") if isinstance(data, str) else memoryview(data).tobytes()


_READERS: dict[str, Any] = {
    "numpy.ndarray": _Array,
    "numpy.dtype": _Dtype,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda dtype, data: _from_buffer(data, dtype).item(),
    "numpy.core.numeric._frombuffer": _from_buffer,
    **dict.fromkeys(
        ("_codecs.encode", "builtins.bytearray", "__builtin__.bytearray", "__builtin__.bytes"),
        _as_bytes,
    ),
}


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (reader := _READERS.get(f"{module.replace('numpy._core', 'numpy.core')}.{name}")) is None:
            raise pickle.UnpicklingError(f"it names the code {module}.{name}, which is never run")
        # A new function each time, since a pickle can set the attributes of whatever it is handed.
        return lambda *arguments: reader(*arguments)


def read_verification_bin(path: Path) -> tuple[list[bytes], np.ndarray]:
    """The encoded pictures, two for each pair, and whether each pair is of one person."""
    with path.open("rb") as file:
        try:
            pictures, flags = _DataOnly(file, encoding="bytes").load()
            encoded = {id(picture): picture for picture in pictures}  # a picture may be listed many times
            encoded = {key: _as_bytes(_unwrapped(picture)) for key, picture in encoded.items()}
            same = np.array([float(flag) for flag in _unwrapped(flags)])
        except Exception as error:  # a cut or foreign pickle can raise nearly anything
            raise UnmaskError(f"{path} is not an InsightFace verification set: {error or 'it is cut short'}") from error
    if len(pictures) != 2 * len(same) or not np.isin(same, (0, 1)).all():
        raise UnmaskError(f"{path} has {len(pictures)} pictures and {len(same)} flags; a pair is two and a 0 or 1")
    return [encoded[id(picture)] for picture in pictures], same == 1


def _unwrapped(value: Any) -> Any:
    return value.values if isinstance(value, _Array) else value
