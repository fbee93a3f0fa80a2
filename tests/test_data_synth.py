import subprocess
import sys

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

from data_synth import STYLES, WEARS, draw_mask, draw_outline, head_turn
from data_synth.landmarks import CHIN, EYES, MIRRORED, NOSE_TIP, UPPER_LIP, transform
from data_synth.toning import Toning


def covers(mask, points):
    columns, rows = np.atleast_2d(points).round().astype(int).T
    return mask[rows, columns]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("wear", WEARS)
def test_a_mask_covers_what_its_wear_says_and_changes_nothing_outside_its_hole(faces, style, wear):
    for seed, (pixels, landmarks) in enumerate(faces):
        drawn = draw_mask(pixels, landmarks, np.random.default_rng(seed), style, wear)
        assert (drawn.pixels[~drawn.hole] == pixels[~drawn.hole]).all()
        assert (drawn.pixels[drawn.solid] != pixels[drawn.solid]).any(1).mean() > 0.99
        assert not (drawn.solid & ~drawn.hole).any() and not covers(drawn.solid, landmarks[EYES]).any()
        parts = covers(drawn.solid, landmarks[[NOSE_TIP, UPPER_LIP, CHIN]]).tolist()
        assert parts == [wear == "proper", wear != "chin", True]


def test_the_seed_alone_decides(faces):
    first, again, other = (draw_mask(*faces[0], np.random.default_rng(seed)).pixels for seed in (3, 3, 4))
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize("seed", range(12))
def test_the_outline_follows_the_face_through_any_similarity(faces, seed):
    rng, landmarks = np.random.default_rng(seed), faces[seed % 2][1]
    matrix = cv2.getRotationMatrix2D((128, 128), rng.uniform(-180, 180), rng.uniform(0.7, 1))
    upright, turned = (
        draw_outline((256, 256), x, np.random.default_rng(seed)) for x in (landmarks, transform(landmarks, matrix))
    )
    expected = cv2.warpAffine(upright.astype(np.float32), matrix, (256, 256)) > 0.5
    assert (expected & turned).sum() / (expected | turned).sum() > 0.9


@pytest.mark.parametrize(("scale", "shift"), [(0.06, 0), (1, -140), (1, 200), (1, 900), (6, -600)])
def test_tiny_huge_and_cut_off_faces_are_drawn_within_the_picture(faces, scale, shift):
    pixels, landmarks = faces[0]
    drawn = draw_mask(pixels, landmarks * scale + shift, np.random.default_rng(0))
    assert drawn.pixels.shape == pixels.shape and (drawn.pixels[~drawn.hole] == pixels[~drawn.hole]).all()


def test_the_light_follows_the_photo(faces):
    pixels, landmarks = faces[0]
    bright, dim = (draw_mask(x, landmarks, np.random.default_rng(0), "cup") for x in (pixels, pixels // 3))
    assert dim.pixels[dim.solid].mean() < 0.75 * bright.pixels[bright.solid].mean()


@pytest.mark.parametrize(("gammas", "error"), [((1, 1, 1), 0), ((0.8, 1, 1.4), 4)], ids=["grey", "sepia"])
def test_a_mask_takes_the_tones_of_a_toned_photo(faces, gammas, error):
    tones = np.rint(255 * np.linspace(0, 1, 256)[:, None] ** gammas).astype(np.uint8)
    for seed in range(6):
        pixels, landmarks = faces[seed % 2]
        toned = tones[cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)]
        drawn = draw_mask(toned, landmarks, np.random.default_rng(seed), "surgical")
        assert KDTree(tones).query(drawn.pixels[drawn.hole])[0].max() <= error


@pytest.mark.parametrize("dimming", [1, 4, 10])
def test_a_colour_photo_is_not_taken_for_a_toned_one(faces, dimming):
    assert [Toning.measure(pixels // dimming) for pixels, _ in faces] == [None, None]


def test_mirroring_reverses_the_head_turn(faces):
    landmarks = faces[0][1].copy()
    landmarks[27:36, 0] += 12
    assert head_turn(landmarks) > 5
    assert head_turn(landmarks[MIRRORED] * (-1, 1)) == pytest.approx(-head_turn(landmarks))


def test_it_needs_neither_unmask_nor_torch():
    check = "import data_synth, sys; sys.exit('unmask' in sys.modules or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
