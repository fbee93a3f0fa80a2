"""PNG: the pixels by OpenCV, which is twice as fast as Pillow's fastest setting, and the chunks around them."""

import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
from PIL import PngImagePlugin

from unmask.conventions import DISCLAIMER, Mask, Pixels
from unmask.io.images.photo import GENERATED_XMP, Photo

Chunks = dict[bytes, bytes]

COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"mDCV", b"cLLI")  # copied as they are
_SIGNATURE_BYTES, _HEADER_BYTES = 8, 33  # the header ends with the IHDR chunk
_METRES_PER_INCH = 0.0254


def leading_chunks(path: Path) -> Chunks:
    """The chunks before the pixels, by name. Pillow drops those that it does not know, such as cICP."""
    chunks = {}
    with path.open("rb") as file:
        file.seek(_SIGNATURE_BYTES)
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
    else:
        planes = cv2.cvtColor(planes, cv2.COLOR_RGB2BGR if photo.alpha is None else cv2.COLOR_RGBA2BGRA)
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
    encoded, file = cv2.imencode(".png", planes)[1].data, io.BytesIO()
    file.write(encoded[:_HEADER_BYTES])
    for name, content, _ in metadata.chunks:
        PngImagePlugin.putchunk(file, name, content)
    file.write(encoded[_HEADER_BYTES:])
    return file.getvalue()
