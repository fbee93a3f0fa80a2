"""What a written photo keeps of the file that it was read from."""

import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin
from skimage import data

from unmask.errors import UnmaskError
from unmask.io.images import Photo, encode_thumbnail, own_suffix, read_photo, write_photo
from unmask.io.images.colour import Cicp

PIXELS = data.astronaut()[:192, 128:384]
PATCH = np.s_[96:128, 64:112]
SRGB = ImageCms.createProfile("sRGB")
ORIENTATION, GPS = 0x0112, 0x8825
MARK = b"compositeWithTrainedAlgorithmicMedia"
P3 = b"\x0c\x0d\0\1"


def rewritten(path, suffix=None):
    """The file after a patch is painted grey in it, in its own format unless a suffix is given."""
    photo = read_photo(path)
    pixels = photo.pixels.copy()
    pixels[PATCH] = 90
    target = path.with_name(f"out{suffix or own_suffix(photo)}")
    write_photo(target, replace(photo, pixels=pixels), generated=True)
    return target


def outside(array):
    keep = np.ones(array.shape[:2], bool)
    keep[PATCH] = False
    return array[keep]


def exif(orientation=1):
    tags = Image.Exif()
    tags[ORIENTATION] = orientation
    tags[GPS] = {27: b"a secret place"}
    return tags.tobytes()


def chunks(**contents):
    info = PngImagePlugin.PngInfo()
    for name, content in contents.items():
        info.add(name.encode(), content)
    return info


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize(
    ("suffix", "options", "error"),
    [(suffix, {}, 0) for suffix in (".png", ".tiff", ".bmp", ".gif", ".ppm", ".jp2")]
    + [(".webp", {"lossless": True}, 0), (".JPEG", {}, 0.5), (".webp", {}, 2), (".heic", {}, 2), (".avif", {}, 2)],
)
def test_each_format_comes_back_marked_and_without_its_location(tmp_path, mode, suffix, options, error):
    source = tmp_path / f"in{suffix}"
    Image.fromarray(PIXELS).convert(mode).save(source, exif=exif(), **options)
    target = rewritten(source)
    assert (target.suffix, Image.open(target).format) == (suffix, Image.open(source).format)
    assert MARK in target.read_bytes() and b"a secret place" not in target.read_bytes()
    before, after = read_photo(source).pixels.astype(int), read_photo(target).pixels
    assert np.abs(outside(before - after)).mean() <= error
    assert np.abs(after[PATCH] - 90.0).mean() < 12  # a GIF has only its own colours


@pytest.mark.parametrize("suffix", [".png", ".tif", ".gif", ".webp", ".jp2", ".bmp"])
def test_transparency_is_kept(tmp_path, suffix):
    alpha = np.uint8(255) * (PIXELS[..., 0] > 60)
    Image.fromarray(np.dstack([PIXELS, alpha])).save(tmp_path / f"in{suffix}")
    assert np.array_equal(read_photo(rewritten(tmp_path / f"in{suffix}")).alpha, alpha)


@pytest.mark.parametrize(
    "options", [{"quality": 40, "progressive": True}, {"quality": 85}, {"quality": 100, "subsampling": 0}]
)
def test_a_jpeg_keeps_its_quantisation_and_size_whatever_its_name(tmp_path, options):
    Image.fromarray(PIXELS).save(tmp_path / "in.png", "JPEG", **options)
    target = rewritten(tmp_path / "in.png")
    before, after = Image.open(tmp_path / "in.png"), Image.open(target)
    assert (target.suffix, after.quantization, after.layer) == (".jpg", before.quantization, before.layer)
    assert target.stat().st_size == pytest.approx((tmp_path / "in.png").stat().st_size, rel=0.1)


@pytest.mark.parametrize("quality", [91, 100])
def test_a_jpeg_of_pure_grain_is_written(tmp_path, quality):
    grain = np.random.default_rng(0).integers(256, size=(400, 400, 3), dtype=np.uint8)
    Image.fromarray(grain).save(tmp_path / "in.jpg", quality=quality, subsampling=0)
    assert read_photo(rewritten(tmp_path / "in.jpg")).pixels.shape == grain.shape


@pytest.mark.parametrize("written", [".png", ".jpg", ".tif", ".bmp"])
@pytest.mark.parametrize("read", [".png", ".jpg", ".tif"])
def test_resolution_is_kept_and_turns_with_the_photo(tmp_path, read, written):
    Image.fromarray(PIXELS).save(tmp_path / f"in{read}", dpi=(300, 150), exif=exif(6))
    image = Image.open(rewritten(tmp_path / f"in{read}", written))
    assert image.size == PIXELS.shape[:2] and tuple(map(float, image.info["dpi"])) == pytest.approx((150, 300), 1e-3)


@pytest.mark.parametrize("written", [".png", ".tif"])
@pytest.mark.parametrize("read", [".png", ".tif"])
@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_16_bits_are_kept_where_nothing_was_painted(tmp_path, read, written, channels):
    samples = np.random.default_rng(0).integers(2**16, size=(192, 256, *channels), dtype=np.uint16)
    cv2.imwrite(tmp_path / f"in{read}", samples)
    after = cv2.imread(rewritten(tmp_path / f"in{read}", written), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(outside(after), outside(samples))
    assert np.abs(np.atleast_3d(after[PATCH])[..., :3] / 257 - 90).max() < 1


@pytest.mark.parametrize("layout", ["turned", "planar", "big-endian", "turned png"])
def test_16_bits_are_kept_in_any_layout(tmp_path, layout):
    samples, source = np.random.default_rng(0).integers(2**16, size=(192, 256, 3), dtype=np.uint16), tmp_path / "in"
    if layout == "turned png":
        file = io.BytesIO()
        PngImagePlugin.putchunk(file, b"eXIf", exif(6)[6:])
        plain = cv2.imencode(".png", np.rot90(samples)[..., ::-1])[1].tobytes()
        source.write_bytes(plain[:33] + file.getvalue() + plain[33:])
    elif layout == "turned":
        tifffile.imwrite(source, np.rot90(samples), photometric="rgb", extratags=[(ORIENTATION, "H", 1, 6, True)])
    elif layout == "planar":
        tifffile.imwrite(source, samples.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    else:
        tifffile.imwrite(source, samples, photometric="rgb", byteorder=">")
    assert np.array_equal(outside(tifffile.imread(rewritten(source, ".tif"))), outside(samples))


def test_a_png_keeps_its_colour_chunks(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "in.png", pnginfo=chunks(cICP=P3, gAMA=(55_556).to_bytes(4)))
    target = rewritten(tmp_path / "in.png")
    assert b"cICP" + P3 in target.read_bytes() and Image.open(target).info["gamma"] == 0.55556


def test_a_grey_profile_is_kept_on_grey_pixels(tmp_path):
    profile = ImageCms.ImageCmsProfile(SRGB).tobytes().replace(b"RGB ", b"GRAY", 1)
    Image.fromarray(PIXELS[..., 0]).save(tmp_path / "in.jpg", icc_profile=profile)
    for suffix in (".png", ".jpg", ".tif"):
        image = Image.open(rewritten(tmp_path / "in.jpg", suffix))
        assert (image.mode, image.info["icc_profile"]) == ("L", profile)


@pytest.mark.parametrize("suffix", [".png", ".heic", ".avif"])
@pytest.mark.parametrize("codes", [(12, 13), (9, 18)], ids=["P3", "HLG"])
def test_a_heics_colour_tag_is_kept(tmp_path, suffix, codes):
    tags = {"color_primaries": codes[0], "transfer_characteristics": codes[1], "matrix_coefficients": 6}
    Image.fromarray(PIXELS).save(tmp_path / "in.heic", quality=90, full_range_flag=1, **tags)
    photo = read_photo(rewritten(tmp_path / "in.heic", suffix))
    assert photo.cicp == Cicp(*codes) and np.abs(outside(photo.pixels.astype(int) - PIXELS)).mean() < 3


def test_a_colour_tag_becomes_a_profile_where_only_that_fits(tmp_path):
    def on_screen(colour, profile):
        shown = ImageCms.profileToProfile(Image.new("RGB", (1, 1), colour), io.BytesIO(profile), SRGB)
        return shown.getpixel((0, 0))

    Image.fromarray(PIXELS).save(tmp_path / "in.png", pnginfo=chunks(cICP=P3))
    profile = Image.open(rewritten(tmp_path / "in.png", ".jpg")).info["icc_profile"]
    assert on_screen((234, 51, 35), profile) == pytest.approx((255, 0, 0), abs=3)  # sRGB's red in Display P3
    assert on_screen((200, 120, 40), Cicp(1, 13).to_icc()) == pytest.approx((200, 120, 40), abs=1)
    assert Image.open(io.BytesIO(encode_thumbnail(read_photo(tmp_path / "in.png")))).info["icc_profile"] == profile


@pytest.mark.parametrize(
    ("photo", "name", "cause"),
    [
        (Photo(PIXELS), "a.pdf", "suffix must be"),
        (Photo(PIXELS, PIXELS[..., 0]), "a.jpg", "no transparency"),
        (Photo(PIXELS, cicp=Cicp(9, 16)), "a.jpg", "colour space"),
        (Photo(np.zeros((1, 17_000, 3), np.uint8)), "a.webp", "16383"),
    ],
)
def test_a_format_that_cannot_hold_the_photo_is_refused(tmp_path, photo, name, cause):
    with pytest.raises(UnmaskError, match=cause):
        write_photo(tmp_path / name, photo)
    assert not any(tmp_path.iterdir())
