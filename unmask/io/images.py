"""The only place that reads and writes pictures."""

import io
import os
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, PngImagePlugin, UnidentifiedImageError
from pillow_heif import register_heif_opener

from unmask.conventions import DISCLAIMER, Mask, Pixels
from unmask.errors import UnmaskError
from unmask.io.files import atomic_write

register_heif_opener()
# MAX_PIXELS takes the place of Pillow's warning, which starts at 89 megapixels.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

MAX_PIXELS = 150_000_000
ImageSource = str | os.PathLike[str] | Image.Image | np.ndarray

_TOO_LARGE = f"it has more than the limit of {MAX_PIXELS // 10**6} megapixels"
# Pillow goes by content, and would hand a PostScript file named photo.jpg to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_ICC_COLOUR_SPACE = slice(16, 20)
_PNG_HEADER_BYTES = 33  # the signature and the IHDR chunk
_GENERATED_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
    'Iptc4xmpExt:DigitalSourceType="http://cv.iptc.org/newscodes/digitalsourcetype/'
    'compositeWithTrainedAlgorithmicMedia"/></rdf:RDF></x:xmpmeta>'
)


@dataclass(frozen=True)
class Photo:
    """An upright picture: RGB pixels, (H, W) opacity if it has any, and its RGB colour profile if it has one."""

    pixels: Pixels
    alpha: NDArray[np.uint8] | None = None
    icc_profile: bytes | None = None


def read_photo(source: ImageSource) -> Photo:
    """Read a file, a PIL image or an array (uint8, uint16, bool, or float in [0, 1]; grey, RGB or RGBA)."""
    image = _to_8_bit(_load(source))
    profile = image.info.get("icc_profile") or b""
    alpha = np.array(image.convert("RGBA").getchannel("A")) if image.has_transparency_data else None
    if image.mode == "CMYK" and profile[_ICC_COLOUR_SPACE] == b"CMYK":
        image = _to_srgb(image, profile, source)
    elif image.mode != "RGB":
        image = image.convert("RGB" if alpha is None else "RGBA").convert("RGB")
    return Photo(np.array(image), alpha, profile if profile[_ICC_COLOUR_SPACE] == b"RGB " else None)


def read_pixels(source: ImageSource) -> Pixels:
    """The RGB pixels of `read_photo`."""
    return read_photo(source).pixels


def read_mask(source: ImageSource) -> Mask:
    """Read a mask whose hole is white, or 1 among 0s, or painted in any one colour on a transparent layer."""
    image = _load(source)
    if image.has_transparency_data:
        layer = np.asarray(image.convert("RGBA"))
        painted = layer[..., 3] > 127
        if not painted.all():
            bright = layer[..., :3].max(axis=2) > 127
            # Black beside white on a layer is the eraser; otherwise all paint is hole.
            return painted & bright if (painted & bright).any() else painted
    if image.mode in ("P", "I", "I;16") and (labels := np.asarray(image)).max() == 1:
        is_black_and_white = image.mode == "P" and image.convert("L").getextrema() == (0, 255)
        if not is_black_and_white:
            return labels == 1
    image = _to_8_bit(image)
    levels = np.asarray(image) if image.mode == "L" else np.asarray(image.convert("RGB")).max(axis=2)
    return levels > (0 if levels.max() == 1 else 127)


def encode_png(picture: Photo | Pixels | Mask, generated: bool = False) -> bytes:
    """Encode with alpha and colour profile and no other metadata; `generated` marks it as partly made by a model."""
    photo = picture if isinstance(picture, Photo) else Photo(picture)  # type: ignore[arg-type]
    if photo.pixels.ndim == 2:
        planes = photo.pixels.astype(np.uint8) * 255 if photo.pixels.dtype == bool else photo.pixels
    else:
        planes = cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2BGR)
        planes = planes if photo.alpha is None else np.dstack([planes, photo.alpha])
    # OpenCV's encoder is twice as fast as Pillow's fastest setting, so Pillow only writes the metadata chunks.
    encoded = cv2.imencode(".png", planes)[1].data
    metadata = PngImagePlugin.PngInfo()
    if photo.icc_profile:
        metadata.add(b"iCCP", b"ICC Profile\0\0" + zlib.compress(photo.icc_profile))
    if generated:
        metadata.add_itxt("XML:com.adobe.xmp", _GENERATED_XMP)
        metadata.add_text("Disclaimer", DISCLAIMER)
    file = io.BytesIO()
    file.write(encoded[:_PNG_HEADER_BYTES])
    for kind, content, _ in metadata.chunks:
        PngImagePlugin.putchunk(file, kind, content)
    file.write(encoded[_PNG_HEADER_BYTES:])
    return file.getvalue()


def write_png(path: Path, picture: Photo | Pixels | Mask, generated: bool = False) -> None:
    """Write `encode_png`'s bytes whole or not at all, making the folders above."""
    with atomic_write(path) as temporary:
        temporary.write_bytes(encode_png(picture, generated))


def encode_thumbnail(pixels: Pixels, longest_side: int = 256, generated: bool = False) -> bytes:
    """A JPEG for web pages, shrunk if it is larger than `longest_side`; `generated` is as in `encode_png`."""
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((longest_side, longest_side))
    image.save(file, "JPEG", quality=88, xmp=_GENERATED_XMP.encode() if generated else b"")
    return file.getvalue()


def _load(source: ImageSource) -> Image.Image:
    """Decode and turn upright, leaving a caller's own image as it was."""
    try:
        if isinstance(source, np.ndarray):
            return _from_array(source)
        if isinstance(source, Image.Image):
            source.load()  # which turns a TIFF upright by itself
            return _upright(source)
        with Path(source).open("rb") as file:
            image = Image.open(file, formats=_FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise _unreadable(source, _TOO_LARGE)
            image.load()
            return _upright(image)
    except Image.DecompressionBombError as error:
        raise _unreadable(source, _TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise _unreadable(source, "it is not a picture in a known format") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError) as error:  # decoders raise them all
        raise _unreadable(source, getattr(error, "strerror", None) or " ".join(str(error).split())) from error


def _upright(image: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` also writes the other tags again, and fails on any that a camera has mistyped."""
    turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.size == 0 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise ValueError(f"its shape is {array.shape}, not (H, W), (H, W, 3) or (H, W, 4)")
    if array.dtype != np.uint8:
        white = 1 if array.dtype.kind in "bf" else 65535 if array.dtype.kind == "u" and array.itemsize == 2 else 255
        if not (array.min() >= 0 and array.max() <= white):
            raise ValueError(f"{array.dtype} values must lie in [0, {white}]")
        array = np.rint(array * np.float32(255 / white)).astype(np.uint8)
    return Image.fromarray(array)


def _to_8_bit(image: Image.Image) -> Image.Image:
    """Scale deep grey, which Pillow's `convert` would clip to white."""
    if image.mode == "F":
        return _load(np.asarray(image))
    if image.mode.startswith("I"):
        return _load(np.asarray(image).clip(0, 65535).astype(np.uint16))
    return image


def _to_srgb(image: Image.Image, profile: bytes, source: ImageSource) -> Image.Image:
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), image.mode, "RGB")
    except ImageCms.PyCMSError as error:
        raise _unreadable(source, f"its colour profile is broken ({error})") from error
    return transform.apply(image)


def _unreadable(source: ImageSource, reason: str) -> UnmaskError:
    name = "the picture" if isinstance(source, Image.Image | np.ndarray) else os.fspath(source)
    return UnmaskError(f"cannot read {name}: {reason}")
