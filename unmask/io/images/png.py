"""PNG, packed by libdeflate: over twice as fast as OpenCV's or Pillow's encoder at its fastest, and smaller."""

import io
import struct
import zlib
from pathlib import Path

import deflate
import numpy as np
from PIL import PngImagePlugin

from unmask.conventions import DISCLAIMER, Mask, Pixels
from unmask.io.images.photo import GENERATED_XMP, Photo

Chunks = dict[bytes, bytes]

COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"mDCV", b"cLLI")  # copied as they are
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # by the number of channels
_FILTER_UP = 2
_CHUNK_BYTES = 2**20  # libpng refuses very long chunks
_METRES_PER_INCH = 0.0254


def leading_chunks(path: Path) -> Chunks:
    """The chunks before the pixels, by name. Pillow drops those that it does not know, such as cICP."""
    chunks = {}
    with path.open("rb") as file:
        file.seek(len(_SIGNATURE))
        while len(header := file.read(8)) == 8 and header[4:] != b"IDAT":
            chunks[header[4:]] = file.read(int.from_bytes(header[:4]) + 4)[:-4]  # less the checksum
    return chunks


def encode_png(picture: Photo | Pixels | Mask, generated: bool = False) -> bytes:
    """Keeps depth, alpha, colour space and resolution, and no more; `generated` marks it as partly made by a model."""
    photo = picture if isinstance(picture, Photo) else Photo(picture)  # type: ignore[arg-type]
    planes, profile = photo.deepest_planes, photo.icc_profile
    if photo.encoding.format != "PNG":
        profile = photo.rgb_profile  # for viewers that know HEIC's numbers but not PNG's
    if planes.ndim == 2:
        planes = planes.astype(np.uint8) * 255 if planes.dtype == bool else planes
    elif (photo.deep is not None or photo.grey_profile) and photo.alpha is None and photo.is_grey:
        planes, profile = planes[..., 0], photo.grey_profile
    metadata = PngImagePlugin.PngInfo()
    if cicp := photo.cicp:
        metadata.add(b"cICP", bytes([cicp.primaries, cicp.transfer, 0, cicp.is_full_range]))
    if profile:
        metadata.add(b"iCCP", b"ICC Profile\0\0" + zlib.compress(profile))
    for name, content in photo.encoding.options.get("chunks", {}).items():
        metadata.add(name, content)
    if photo.dpi:
        metadata.add(b"pHYs", struct.pack(">IIB", *(round(x / _METRES_PER_INCH) for x in photo.dpi), 1))
    if generated:
        metadata.add_itxt("XML:com.adobe.xmp", GENERATED_XMP)
        metadata.add_text("Disclaimer", DISCLAIMER)
    height, width, channels = np.atleast_3d(planes).shape
    header = struct.pack(">IIBB3x", width, height, 8 * planes.itemsize, _COLOUR_TYPES[channels])
    packed, file = deflate.zlib_compress(_filtered(planes).data, 1), io.BytesIO()
    pixels = [(b"IDAT", packed[at : at + _CHUNK_BYTES]) for at in range(0, len(packed), _CHUNK_BYTES)]
    file.write(_SIGNATURE)
    tags = [chunk[:2] for chunk in metadata.chunks]
    for name, content in [(b"IHDR", header), *tags, *pixels, (b"IEND", b"")]:
        PngImagePlugin.putchunk(file, name, bytes(content))
    return file.getvalue()


def _filtered(planes: np.ndarray) -> np.ndarray:
    """Each row's big-endian bytes less those of the row above, after the number of that filter."""
    rows = np.ascontiguousarray(planes, planes.dtype.newbyteorder(">")).reshape(len(planes), -1).view(np.uint8)
    lines = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    lines[:, 0], lines[0, 1:] = _FILTER_UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    return lines.ravel()
