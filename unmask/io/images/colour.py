"""Colour spaces given by number (ITU-T H.273), as in a PNG's cICP chunk and the nclx box of HEIC and AVIF."""

import struct
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_BT709, _UNSPECIFIED, _SRGB = 1, 2, 13
_D65, _D50_XYZ = (0.3127, 0.329), (0.9642, 1, 0.8249)
_PRIMARIES = {  # x and y of red, green, blue and white
    1: ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06), _D65),
    5: ((0.64, 0.33), (0.29, 0.6), (0.15, 0.06), _D65),
    **dict.fromkeys((6, 7), ((0.63, 0.34), (0.31, 0.595), (0.155, 0.07), _D65)),
    9: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046), _D65),
    11: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), (0.314, 0.351)),
    12: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), _D65),
}
_TO_LINEAR: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    **dict.fromkeys((1, 6, 14, 15), lambda x: np.where(x < 0.081, x / 4.5, ((x + 0.099) / 1.099) ** (1 / 0.45))),
    4: lambda x: x**2.2,
    5: lambda x: x**2.8,
    8: lambda x: x,
    13: lambda x: np.where(x < 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4),
}
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


@dataclass(frozen=True)
class Cicp:
    primaries: int
    transfer: int
    is_full_range: bool = True

    @classmethod
    def of_nclx(cls, primaries: int, transfer: int) -> Cicp | None:
        """None for sRGB, which is also what viewers take an unspecified space for."""
        codes = _BT709 if primaries == _UNSPECIFIED else primaries, _SRGB if transfer == _UNSPECIFIED else transfer
        return None if codes == (_BT709, _SRGB) else cls(*codes)

    def to_icc(self) -> bytes | None:
        """A version 2 matrix profile (ICC.1:2001-04). None for the spaces that one cannot describe, such as HDR."""
        if self.primaries not in _PRIMARIES or self.transfer not in _TO_LINEAR or not self.is_full_range:
            return None
        *corners, white = np.array([(x / y, 1, (1 - x - y) / y) for x, y in _PRIMARIES[self.primaries]])
        to_xyz = np.transpose(corners) * np.linalg.solve(np.transpose(corners), white)
        to_d50 = np.linalg.inv(_BRADFORD) @ np.diag(_BRADFORD @ _D50_XYZ / (_BRADFORD @ white)) @ _BRADFORD
        curve = np.rint(_TO_LINEAR[self.transfer](np.linspace(0, 1, 256)) * 65535).astype(">u2")
        name = f"H.273 primaries {self.primaries}, transfer {self.transfer}\0".encode()
        tags = {
            b"desc": struct.pack(">4s4xI", b"desc", len(name)) + name + bytes(78),
            b"cprt": b"text\0\0\0\0No copyright\0",
            b"wtpt": b"XYZ \0\0\0\0" + _fixed_point(np.array(_D50_XYZ)),
        }
        for channel, xyz in zip((b"r", b"g", b"b"), (to_d50 @ to_xyz).T, strict=True):
            tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + _fixed_point(xyz)
            tags[channel + b"TRC"] = struct.pack(">4s4xI", b"curv", len(curve)) + curve.tobytes()
        table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
        for signature, content in tags.items():
            table += struct.pack(">4sII", signature, start + len(body), len(content))
            body += content + bytes(-len(content) % 4)
        header = struct.pack(">I4xI12s3H6x4s28x", start + len(body), 0x2400000, b"mntrRGB XYZ ", 2000, 1, 1, b"acsp")
        return (header + _fixed_point(np.array(_D50_XYZ))).ljust(128, b"\0") + table + body


def find_nclx(file: bytes) -> slice | None:
    """Where an AVIF file holds its primaries and transfer, 16 bits each. Pillow neither reads nor sets them."""
    start = file.find(b"colrnclx", 0, file.find(b"mdat"))
    return None if start < 0 else slice(start + 8, start + 12)


def _fixed_point(values: np.ndarray) -> bytes:
    return np.rint(values * 65536).astype(">i4").tobytes()
