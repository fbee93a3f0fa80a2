"""Writing a photo in any format that is read. No metadata is copied but its colour space and resolution."""

import io
import struct
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import tifffile
from PIL import ExifTags, Image
from scipy.spatial import KDTree

from unmask.conventions import Mask, Pixels
from unmask.errors import UnmaskError
from unmask.io.files import atomic_write
from unmask.io.images.colour import find_nclx
from unmask.io.images.decoding import SUFFIXES
from unmask.io.images.photo import GENERATED_XMP, Photo
from unmask.io.images.png import encode_png

_FORMATS = {suffix: kind for kind, suffixes in SUFFIXES.items() for suffix in suffixes}
_WITH_CICP, _WITH_16_BITS, _OPAQUE = ("PNG", "HEIF", "AVIF"), ("PNG", "TIFF"), ("JPEG", "PPM")
_DEFAULTS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95},
    "WEBP": {"quality": 90, "exact": True},
    "HEIF": {"quality": 70},
    "AVIF": {"quality": 85},
}
# The wrapper by which XMP is found in a format that has no place for it (XMP specification, part 3).
_XMP_PACKET = b'<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>' + GENERATED_XMP + b'<?xpacket end="r"?>'


def own_suffix(photo: Photo) -> str:
    """The suffix under which `write_photo` keeps the photo's own format, or .png where that would lose depth."""
    return photo.encoding.suffix if photo.deep is None or photo.encoding.format in _WITH_16_BITS else ".png"


def write_photo(path: Path, photo: Photo, generated: bool = False) -> None:
    """Write in the format that the suffix names, whole or not at all; `generated` is as in `encode_png`."""
    kind = _FORMATS.get(path.suffix.lower())
    if kind is None:
        raise UnmaskError(f"cannot write {path}: its suffix must be one of {', '.join(_FORMATS)}")
    if kind in _OPAQUE and photo.alpha is not None and photo.alpha.min() < 255:
        raise UnmaskError(f"cannot write {path}: {kind} has no transparency; save it as .png")
    if kind not in _WITH_CICP and photo.cicp and not photo.rgb_profile:
        raise UnmaskError(f"cannot write {path}: {kind} cannot hold its colour space, such as HDR; save it as .png")
    try:
        content = _encode(photo, kind, generated)
    except (OSError, ValueError, RuntimeError) as error:  # each format has its largest size
        raise UnmaskError(f"cannot write {path}: {error}") from error
    with atomic_write(path) as temporary:
        temporary.write_bytes(content)


def write_png(path: Path, picture: Photo | Pixels | Mask, generated: bool = False) -> None:
    """Write `encode_png`'s bytes whole or not at all, making the folders above."""
    with atomic_write(path) as temporary:
        temporary.write_bytes(encode_png(picture, generated))


def encode_thumbnail(picture: Photo | Pixels, longest_side: int = 256, generated: bool = False) -> bytes:
    """A JPEG for web pages, shrunk if it is larger than `longest_side`; `generated` is as in `encode_png`."""
    photo = picture if isinstance(picture, Photo) else Photo(picture)
    image = Image.fromarray(photo.planes)
    image.thumbnail((longest_side, longest_side))
    if photo.alpha is not None:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    return _save(image, "JPEG", quality=88, icc_profile=photo.rgb_profile, xmp=GENERATED_XMP if generated else b"")


def _encode(photo: Photo, kind: str, generated: bool) -> bytes:
    if kind == "PNG":
        return encode_png(photo, generated)
    if kind == "TIFF":
        return _encode_tiff(photo, generated)
    is_grey = photo.is_grey and photo.alpha is None and kind != "WEBP"
    image = Image.fromarray(photo.pixels[..., 0] if is_grey else photo.pixels if kind in _OPAQUE else photo.planes)
    options = dict(photo.encoding.options) if photo.encoding.format == kind else {}
    if "qtables" in options:
        # Pillow's buffer for optimised codes is too small for a grainy photo under the finest tables.
        options["optimize"] = fmean(options["qtables"][0]) > 10
    else:
        options = _DEFAULTS.get(kind, {}) | options
    cicp = photo.cicp if kind in _WITH_CICP else None
    profile = None if cicp else photo.grey_profile if is_grey else photo.rgb_profile
    tags = {"icc_profile": profile, "dpi": photo.dpi, "xmp": generated and GENERATED_XMP}
    options |= {key: value for key, value in tags.items() if value}
    match kind:
        case "HEIF" if cicp:
            codes = {"color_primaries": cicp.primaries, "transfer_characteristics": cicp.transfer}
            return _save(image, kind, **options, **codes, matrix_coefficients=6, full_range_flag=1)
        case "AVIF" if cicp:
            file = bytearray(_save(image, kind, **options))
            place = find_nclx(bytes(file))
            assert place
            file[place] = struct.pack(">HH", cicp.primaries, cicp.transfer)
            return bytes(file)
        case "GIF":
            if palette := options.get("palette"):
                image = _in_palette(photo, palette)
            return _save(image, kind, comment=_XMP_PACKET if generated else b"")
        case "PPM" if generated:
            return _save(image, kind).replace(b"\n", b"\n#" + _XMP_PACKET + b"\n", 1)
        case "BMP" if generated:
            return _save(image, kind, **options) + _XMP_PACKET
    return _save(image, kind, **options)


def _encode_tiff(photo: Photo, generated: bool) -> bytes:
    """By tifffile, since Pillow cannot write colour in 16 bits."""
    planes, is_grey, file = photo.deepest_planes, photo.is_grey, io.BytesIO()
    if is_grey:
        planes = planes[..., 0] if photo.alpha is None else planes[..., [0, 3]]
    tifffile.imwrite(
        file,
        planes,
        photometric="minisblack" if is_grey else "rgb",
        planarconfig="contig",
        extrasamples=None if photo.alpha is None else ["unassalpha"],
        compression="zlib",
        predictor=True,
        resolution=photo.dpi,
        iccprofile=photo.grey_profile if is_grey else photo.rgb_profile,
        extratags=[(ExifTags.Base.XMLPacket, "B", len(GENERATED_XMP), GENERATED_XMP, True)] if generated else [],
        metadata=None,
        software=False,
    )
    return file.getvalue()


def _in_palette(photo: Photo, palette: list[tuple[int, int, int]]) -> Image.Image:
    """Pillow's own search for the nearest colour is approximate, and would alter pixels that were not edited."""
    indices = KDTree(palette).query(photo.pixels)[1].astype(np.uint8)
    is_cut_out = photo.alpha is not None and len(palette) < 256
    image = Image.fromarray(np.where(photo.alpha == 0, np.uint8(len(palette)), indices) if is_cut_out else indices)
    image.putpalette(np.array(palette + [(0, 0, 0)] * is_cut_out, np.uint8).tobytes())
    if is_cut_out:
        image.info["transparency"] = len(palette)
    return image


def _save(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()
