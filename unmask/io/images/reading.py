"""Reading a photo: its pixels, and what a result must keep of its file."""

import io
import struct
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageMode, JpegImagePlugin, TiffImagePlugin

from unmask.conventions import Pixels
from unmask.io.images.colour import Cicp, find_nclx
from unmask.io.images.decoding import SUFFIXES, ImageSource, opened, orientation, to_8_bit, turned, unreadable, upright
from unmask.io.images.photo import LEVEL, Encoding, Photo
from unmask.io.images.png import COLOUR_CHUNKS, Chunks, leading_chunks

_ICC_COLOUR_SPACE = slice(16, 20)
_PNG_BIT_DEPTH, _PNG_COLOUR_TYPE = 8, 9  # offsets in IHDR
_SEPARATE_PLANES = 2
_FULL_CHROMA, _HALF_WIDTH_CHROMA = 0, 1  # Pillow's numbers for 4:4:4 and 4:2:2


def read_pixels(source: ImageSource) -> Pixels:
    """The RGB pixels of `read_photo`."""
    with opened(source) as stored:
        return _to_rgb(to_8_bit(upright(stored)), source)


def read_photo(source: ImageSource) -> Photo:
    """Read a file, a PIL image or an array (uint8, uint16, bool, or float in [0, 1]; grey, RGB or RGBA)."""
    with opened(source) as stored:
        turn = orientation(stored)  # first, as decoding a TIFF drops the tag
        image, is_transposed = upright(stored), turn in (5, 6, 7, 8)
        path = None if isinstance(source, Image.Image | np.ndarray) else Path(source)
        chunks = leading_chunks(path) if path and stored.format == "PNG" else {}
        shallow, profile = to_8_bit(image), stored.info.get("icc_profile") or b""
        pixels, alpha = _to_rgb(shallow, source), None
        if shallow.has_transparency_data:
            alpha = np.array(shallow.convert("RGBA").getchannel("A"))
        samples: np.ndarray | None
        if shallow is not image and image.mode != "F":
            samples = np.asarray(image).clip(0, 65535).astype(np.uint16)
        else:
            samples = _16_bit_samples(source, stored, chunks, turn)
        return Photo(
            pixels,
            alpha,
            icc_profile=profile if profile[_ICC_COLOUR_SPACE] == b"RGB " else None,
            grey_profile=profile if profile[_ICC_COLOUR_SPACE] == b"GRAY" else None,
            cicp=_cicp(path, stored, chunks),
            dpi=_dpi(stored, is_transposed),
            deep=None if samples is None else _as_planes(samples, alpha),
            encoding=_encoding(path, stored, chunks, is_transposed),
        )


def _to_rgb(image: Image.Image, source: ImageSource) -> Pixels:
    profile = image.info.get("icc_profile") or b""
    if image.mode == "CMYK" and profile[_ICC_COLOUR_SPACE] == b"CMYK":
        try:
            to_srgb = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), "CMYK", "RGB")
        except ImageCms.PyCMSError as error:
            raise unreadable(source, f"its colour profile is broken ({error})") from error
        image = to_srgb.apply(image)
    elif image.mode != "RGB":
        image = image.convert("RGBA" if image.has_transparency_data else "RGB").convert("RGB")
    return np.array(image)


def _16_bit_samples(source: ImageSource, stored: Image.Image, chunks: Chunks, turn: int) -> np.ndarray | None:
    """Those that Pillow drops, as it has no mode for colour in 16 bits."""
    if isinstance(source, np.ndarray):
        return source.astype(np.uint16) if source.dtype.kind == "u" and source.itemsize == 2 else None
    if isinstance(source, Image.Image) or stored.mode not in ("RGB", "RGBA"):
        return None
    tiff = stored.tag_v2 if isinstance(stored, TiffImagePlugin.TiffImageFile) else {}
    if (chunks[b"IHDR"][_PNG_BIT_DEPTH] if chunks else np.max(tiff.get(ExifTags.Base.BitsPerSample, 1))) != 16:
        return None
    file = Path(source).read_bytes()
    if tiff.get(ExifTags.Base.PlanarConfiguration) == _SEPARATE_PLANES:  # which OpenCV scrambles
        import av

        (frame,) = av.CodecContext.create("tiff", "r").decode(av.Packet(file))
        samples = frame.to_ndarray(format="rgba64le" if stored.mode == "RGBA" else "rgb48le")
    elif (samples := cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise unreadable(source, "its 16-bit samples cannot be decoded")
    else:
        samples = samples[..., [2, 1, 0, 3][: samples.shape[2]]]
        if tiff:  # OpenCV has turned it already
            return samples
    return np.dstack([np.asarray(turned(Image.fromarray(plane), turn)) for plane in cv2.split(samples)])


def _as_planes(samples: np.ndarray, alpha: NDArray[np.uint8] | None) -> NDArray[np.uint16]:
    samples = np.atleast_3d(samples)
    colour = samples[..., :3] if samples.shape[2] >= 3 else samples[..., :1].repeat(3, axis=2)
    if alpha is None:
        return np.ascontiguousarray(colour)
    return np.dstack([colour, samples[..., 3] if samples.shape[2] == 4 else alpha * np.uint16(LEVEL)])


def _cicp(path: Path | None, stored: Image.Image, chunks: Chunks) -> Cicp | None:
    if len(codes := chunks.get(b"cICP", b"")) == 4:
        return Cicp(codes[0], codes[1], bool(codes[3]))
    if stored.info.get("icc_profile"):  # in HEIC and AVIF, unlike PNG, the profile outranks the numbers
        return None
    if nclx := stored.info.get("nclx_profile"):
        return Cicp.of_nclx(nclx["color_primaries"], nclx["transfer_characteristics"])
    if path and stored.format == "AVIF" and (place := find_nclx(file := path.read_bytes())):
        return Cicp.of_nclx(*struct.unpack(">HH", file[place]))
    return None


def _dpi(stored: Image.Image, is_transposed: bool) -> tuple[float, float] | None:
    if "dpi" not in stored.info:
        return None
    across, down = map(float, stored.info["dpi"])
    if not (1 <= across < 2**16 and 1 <= down < 2**16):  # JPEG's range; writers put 0 or 0/0 for "unknown"
        return None
    return (down, across) if is_transposed else (across, down)


def _encoding(path: Path | None, stored: Image.Image, chunks: Chunks, is_transposed: bool) -> Encoding:
    kind = "JPEG" if stored.format == "MPO" else stored.format if stored.format in SUFFIXES else "PNG"
    is_grey = ImageMode.getmode(stored.mode).basemode == "L" or (
        bool(chunks) and chunks[b"IHDR"][_PNG_COLOUR_TYPE] == 4  # Pillow opens 16-bit grey with alpha as RGBA
    )
    options: dict[str, Any] = {}
    if isinstance(stored, JpegImagePlugin.JpegImageFile):
        sampling = JpegImagePlugin.get_sampling(stored)
        # Pillow cannot write 4:2:2 on its side, or the rarer samplings.
        if sampling < 0 or (sampling == _HALF_WIDTH_CHROMA and is_transposed):
            sampling = _FULL_CHROMA
        options = {"qtables": [table for _, table in sorted(stored.quantization.items())], "subsampling": sampling}
    elif kind == "PNG":
        options = {"chunks": {name: content for name, content in chunks.items() if name in COLOUR_CHUNKS}}
    elif kind == "WEBP" and path:
        options = {"lossless": _is_lossless_webp(path)}
    elif kind == "GIF":
        colours = stored.convert("RGBA").getcolors() or []
        options = {"palette": [colour[:3] for _, colour in colours if colour[3]]}  # type: ignore[index]
    suffix = path.suffix if path and path.suffix.lower() in SUFFIXES[kind] else SUFFIXES[kind][0]
    return Encoding(kind, suffix, is_grey, options)


def _is_lossless_webp(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(12)
        while len(header := file.read(8)) == 8 and header[:4] not in (b"VP8 ", b"VP8L"):
            length = int.from_bytes(header[4:], "little")
            file.seek(length + length % 2, io.SEEK_CUR)
    return header[:4] == b"VP8L"
