import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from unmask.conventions import DISCLAIMER
from unmask.errors import UnmaskError
from unmask.io.images import Photo, encode_png, encode_thumbnail, read_mask, read_photo, read_pixels, write_png

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 40, 3), dtype=np.uint8)
SMOOTH = cv2.resize(PIXELS[:2, :2], (64, 48))
HOLE = np.zeros((24, 40), bool)
HOLE[8:16, :24] = True
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
ORIENTATION, GPS = 0x0112, 0x8825


def saved(tmp_path, image, name="picture.png", **options):
    image.save(tmp_path / name, **options)
    return tmp_path / name


@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_and_masks_are_turned_upright(tmp_path, orientation):
    image = Image.fromarray(PIXELS)
    image.getexif()[ORIENTATION] = orientation
    path = saved(tmp_path, image, exif=image.getexif())
    upright = np.array(ImageOps.exif_transpose(Image.open(path)))
    assert np.array_equal(read_pixels(path), upright)
    assert np.array_equal(read_pixels(Image.open(path)), upright)
    path = saved(tmp_path, Image.fromarray(HOLE), exif=image.getexif())
    assert np.array_equal(read_mask(path), ImageOps.exif_transpose(Image.open(path)))


@pytest.mark.parametrize(
    ("mode", "kind"), [("RGB", "WEBP"), ("RGB", "HEIF"), ("CMYK", "JPEG"), ("P", "GIF"), ("L", "BMP"), ("LA", "PNG")]
)
def test_formats_are_told_by_content(tmp_path, mode, kind):
    image = Image.fromarray(SMOOTH).convert(mode)
    pixels = read_pixels(saved(tmp_path, image, "wrong.JPG", format=kind, quality=95))
    assert pixels.dtype == np.uint8
    assert np.abs(pixels.astype(int) - np.array(image.convert("RGB"))).mean() < 3


def test_a_turned_heic_is_turned_once(tmp_path):
    image = Image.fromarray(SMOOTH)
    image.getexif()[ORIENTATION] = 6
    pixels = read_pixels(saved(tmp_path, image, "a.heic", exif=image.getexif().tobytes(), quality=95))
    assert np.abs(pixels.astype(int) - np.rot90(SMOOTH, -1)).mean() < 3


@pytest.mark.parametrize("planes", [PIXELS[..., 0], PIXELS], ids=["grey", "colour"])
def test_16_bit_is_scaled_not_clipped(tmp_path, planes):
    cv2.imwrite(str(tmp_path / "deep.png"), (planes[..., ::-1] if planes.ndim == 3 else planes).astype(np.uint16) * 257)
    assert np.array_equal(read_pixels(tmp_path / "deep.png")[..., 0], PIXELS[..., 0])


def test_arrays_of_each_type():
    for array in (PIXELS, PIXELS / 255, PIXELS.astype(np.uint16) * 257, PIXELS.astype(np.int64)):
        assert np.array_equal(read_pixels(array), PIXELS)
    for array in (PIXELS.astype(float), PIXELS.transpose(2, 0, 1), np.full((4, 4), np.nan), PIXELS[:0]):
        with pytest.raises(UnmaskError):
            read_pixels(array)


def test_alpha_and_profile_survive_and_location_does_not(tmp_path):
    image = Image.fromarray(np.dstack([PIXELS, PIXELS[..., 0]]))
    image.getexif().get_ifd(GPS)[1] = "N"
    photo = read_photo(saved(tmp_path, image, icc_profile=SRGB, exif=image.getexif()))
    write_png(tmp_path / "deep/out.png", photo, generated=True)
    written = Image.open(tmp_path / "deep/out.png")
    assert np.array_equal(written, image)
    assert written.info["icc_profile"] == SRGB
    assert not written.getexif()
    assert b"compositeWithTrainedAlgorithmicMedia" in written.info["xmp"]
    assert written.info["Disclaimer"] == DISCLAIMER
    assert not Image.open(io.BytesIO(encode_png(Photo(PIXELS)))).info


def test_a_grey_profile_is_not_kept_on_colour_pixels(tmp_path):
    grey_profile = SRGB[:16] + b"GRAY" + SRGB[20:]
    assert read_photo(saved(tmp_path, Image.new("L", (4, 4)), icc_profile=grey_profile)).icc_profile is None


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + encode_png(PIXELS)[24:29]
    return encode_png(PIXELS)[:12] + header + struct.pack(">I", zlib.crc32(header)) + encode_png(PIXELS)[33:]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not a picture"),
        (encode_png(PIXELS)[:900], "truncated"),
        (encode_thumbnail(PIXELS)[:900], "truncated"),
        (png_claiming(13_000, 12_000), "limit of 150 megapixels"),
        (png_claiming(60_000, 60_000), "limit of 150 megapixels"),
    ],
    ids=["empty", "cut png", "cut jpeg", "large", "huge"],
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_files_are_named_with_a_reason(tmp_path, content, reason):
    (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(UnmaskError, match=f"bad.png.*{reason}"):
        read_photo(tmp_path / "bad.png")


def test_thumbnails_keep_their_shape_and_can_be_marked_as_generated():
    assert b"TrainedAlgorithmicMedia" in Image.open(io.BytesIO(encode_thumbnail(PIXELS, generated=True))).info["xmp"]
    assert Image.open(io.BytesIO(encode_thumbnail(PIXELS, 20))).size == (20, 12)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("tag", [296, 282])
def test_a_mistyped_exif_tag_does_not_stop_the_turn(tmp_path, orientation, tag):
    image, good = Image.fromarray(np.random.default_rng(0).integers(256, size=(8, 12, 3), dtype=np.uint8)), Image.Exif()
    good[274] = orientation
    entries = struct.pack("<HHII", 274, 3, 1, orientation) + struct.pack("<HHI4s", tag, 2, 3, b"72")  # a number as text
    image.save(tmp_path / "bad.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0\x02\0" + entries + bytes(4))
    image.save(tmp_path / "good.jpg", exif=good)
    expected = ImageOps.exif_transpose(Image.open(tmp_path / "good.jpg"))
    assert np.array_equal(read_pixels(tmp_path / "bad.jpg"), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(1, 1, 3), (7, 1, 4), (33, 20, 4), (700, 600, 3)])
def test_libpng_reads_back_what_is_encoded(dtype, shape):
    planes = np.random.default_rng(0).integers(np.iinfo(dtype).max + 1, size=shape, dtype=dtype)[::-1]
    deep, shallow = (planes, (planes / 257).round().astype(np.uint8)) if dtype == np.uint16 else (None, planes)
    photo = Photo(shallow[..., :3], shallow[..., 3] if shape[2] == 4 else None, deep=deep)
    decoded = cv2.imdecode(np.frombuffer(encode_png(photo), np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(decoded[..., [2, 1, 0, 3][: shape[2]]], planes)
