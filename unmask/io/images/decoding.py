"""From a file, a PIL image or an array to an upright PIL image."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from pillow_heif import register_heif_opener

from unmask.errors import UnmaskError

register_heif_opener()
# MAX_PIXELS takes the place of Pillow's warning, which starts at 89 megapixels.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

MAX_PIXELS = 150_000_000
ImageSource = str | os.PathLike[str] | Image.Image | np.ndarray
SUFFIXES = {  # by Pillow's name for the format; the usual suffix is first
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "HEIF": (".heic", ".heif", ".hif"),
    "AVIF": (".avif",),
    "TIFF": (".tif", ".tiff"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".ppm", ".pgm"),
    "JPEG2000": (".jp2",),
}

_TOO_LARGE = f"it has more than the limit of {MAX_PIXELS // 10**6} megapixels"
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@contextmanager
def opened(source: ImageSource) -> Iterator[Image.Image]:
    """The picture as it is stored. A decoder's error within the block becomes one that names the file."""
    try:
        if isinstance(source, np.ndarray):
            yield _from_array(source)
        elif isinstance(source, Image.Image):
            yield source
        else:
            with Path(source).open("rb") as file:
                # Pillow goes by content, and would hand a PostScript file named photo.jpg to Ghostscript.
                image = Image.open(file, formats=tuple(SUFFIXES))
                if image.width * image.height > MAX_PIXELS:
                    raise unreadable(source, _TOO_LARGE)
                yield image
    except Image.DecompressionBombError as error:
        raise unreadable(source, _TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise unreadable(source, "it is not a picture in a known format") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError) as error:  # decoders raise them all
        raise unreadable(source, getattr(error, "strerror", None) or " ".join(str(error).split())) from error


def orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def upright(image: Image.Image) -> Image.Image:
    """Decode and turn, leaving a caller's own image as it was."""
    image.load()  # which turns a TIFF upright by itself
    # Pillow's `exif_transpose` also writes the other tags again, and fails on any that a camera has mistyped.
    return turned(image, orientation(image))


def turned(image: Image.Image, exif_orientation: int) -> Image.Image:
    turn = _TURNS.get(exif_orientation)
    return image if turn is None else image.transpose(turn)


def to_8_bit(image: Image.Image) -> Image.Image:
    """Scale deep grey, which Pillow's `convert` would clip to white."""
    if image.mode == "F":
        return _from_array(np.asarray(image))
    if image.mode.startswith("I"):
        return _from_array(np.asarray(image).clip(0, 65535).astype(np.uint16))
    return image


def unreadable(source: ImageSource, reason: str) -> UnmaskError:
    name = "the picture" if isinstance(source, Image.Image | np.ndarray) else os.fspath(source)
    return UnmaskError(f"cannot read {name}: {reason}")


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
