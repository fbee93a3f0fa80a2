import io

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from unmask.errors import UnmaskError
from unmask.io.images import encode_png, read_mask

PHOTO = cv2.resize(data.astronaut(), (40, 24), interpolation=cv2.INTER_AREA)
HOLE = np.zeros((24, 40), bool)
HOLE[8:16, :24] = True
OPAQUE = np.full(HOLE.shape, 255, np.uint8)


def layer(paint, ground):
    return Image.fromarray(np.where(HOLE[..., None], paint, ground).astype(np.uint8))


def labelled(palette, labels=HOLE):
    image = Image.fromarray(labels.astype(np.uint8))
    image.putpalette(palette)
    return image


MASKS = {
    "bilevel.png": Image.fromarray(HOLE),
    "zero_one.png": Image.fromarray(HOLE.astype(np.uint8)),
    "dark_label.png": Image.fromarray(HOLE * np.uint8(38)),
    "labels_one_and_two.png": Image.fromarray(HOLE + np.uint8(1)),
    "deep_zero_one.png": Image.fromarray(HOLE.astype(np.uint16)),
    "deep_label.png": Image.fromarray(HOLE * np.uint16(7)),
    "deep.png": Image.fromarray(HOLE.astype(np.uint16) * 65535),
    "lossy.jpg": layer([255] * 3, [0] * 3),
    "lossy_dark.jpg": layer([76] * 3, [0] * 3),
    "red.png": layer([255, 0, 0], [0] * 3),
    "dark_red.png": layer([100, 0, 0], [0] * 3),
    "opaque.png": layer([255] * 4, [0, 0, 0, 255]),
    "white_paint.png": layer([255] * 4, [255, 255, 255, 0]),
    "black_paint.png": layer([0, 0, 0, 255], [0] * 4),
    "faint_paint.png": layer([255, 0, 0, 40], [0] * 4),
    "black_as_eraser.png": layer([255] * 4, np.dstack([PHOTO * 0, OPAQUE * (np.arange(40) < 36)])),
    "erased_photo.png": layer([0] * 4, np.dstack([PHOTO, OPAQUE])),
    "erased_black.png": layer([0] * 4, [0, 0, 0, 255]),
    "erased_white.png": layer([0] * 4, [255] * 4),
    "labels.png": labelled([0, 0, 0, 0, 0, 100]),
    "white_first.png": labelled([255, 255, 255, 0, 0, 0], ~HOLE),
}
AMBIGUOUS = {
    "looks inverted": Image.fromarray(~HOLE),
    "several labels": Image.fromarray((HOLE * (1 + np.arange(40) // 12)).astype(np.uint8)),
    "shades of a photo": layer([255] * 3, PHOTO),
    "part of a photo": layer(np.dstack([PHOTO, OPAQUE]), [0] * 4),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks_as_people_save_them(tmp_path, name):
    MASKS[name].save(tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name), HOLE)


@pytest.mark.parametrize("cause", AMBIGUOUS)
def test_an_ambiguous_mask_is_refused_with_its_cause(tmp_path, cause):
    AMBIGUOUS[cause].save(tmp_path / "a.png")
    with pytest.raises(UnmaskError, match=rf"a\.png.*{cause}.*white on black"):
        read_mask(tmp_path / "a.png")


def test_large_soft_and_empty_holes_are_taken_as_they_are():
    lower = np.zeros((100, 100), np.uint8)
    lower[35:] = 255
    assert np.array_equal(read_mask(lower), lower > 0)
    assert np.array_equal(read_mask(cv2.GaussianBlur(lower, (0, 0), 6)), lower > 0)
    assert not read_mask(lower * 0).any() and not read_mask(np.zeros((4, 4, 4), np.uint8)).any()


def test_a_written_mask_is_white_on_black():
    assert np.array_equal(Image.open(io.BytesIO(encode_png(HOLE))), HOLE * 255)
