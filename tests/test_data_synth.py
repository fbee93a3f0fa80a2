import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

from data_synth import STYLES, WEARS, draw_mask, draw_outline, head_turn
from data_synth.canvas import Canvas
from data_synth.curves import border, to_complex, to_points
from data_synth.landmarks import CHIN, EYES, MIRRORED, NOSE_TIP, UPPER_LIP, to_face_units, transform
from data_synth.lighting import measure_lighting
from data_synth.shapes import fit_shape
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


def turned_head(landmarks, degrees):
    """The landmarks as if the middle of the face stood in front of the jaw's ends, and the head turned."""
    across = (landmarks[:, 0] - landmarks[[1, 15], 0].mean()) / (landmarks[15, 0] - landmarks[1, 0]) * 2
    depth = np.sqrt((1 - across**2).clip(0)) * np.where(np.isin(np.arange(68), range(28, 36)), 1.25, 1)
    angle = np.radians(degrees)
    shift = (across * (np.cos(angle) - 1) + depth * np.sin(angle)) * (landmarks[15, 0] - landmarks[1, 0]) / 2
    return landmarks + np.outer(shift, (1, 0))


@pytest.mark.parametrize("style", STYLES)
def test_one_seed_is_one_mask_in_any_pose_and_at_any_size(faces, style):
    (pixels, landmarks), after = faces[0], set()
    for points in (landmarks, 0.3 * landmarks, 3 * landmarks, *(turned_head(landmarks, x) for x in (-70, 25, 50))):
        draw_mask(pixels, points, rng := np.random.default_rng(5), style)
        after.add(rng.random())
    assert len(after) == 1


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("wear", WEARS)
def test_the_shape_never_jumps_as_the_head_turns(faces, style, wear):
    heads = [turned_head(faces[0][1], degrees) for degrees in np.arange(-70, 70, 1.0)]
    shapes = [fit_shape(transform(x, to_face_units(x)), style, wear, np.random.default_rng(0)) for x in heads]
    assert np.abs(np.diff([shape.mesh for shape in shapes], axis=0)).max() < 0.06


@pytest.mark.parametrize("seed", range(6))
def test_a_mask_moves_with_the_face_without_shimmer(faces, seed):
    landmarks, wall = faces[0][1], np.full((256, 256, 3), (200, 150, 130), np.uint8)
    light = replace(measure_lighting(*faces[0]), noise=4)
    still, nudged, next_pixel = (
        draw_mask(wall, landmarks + shift, np.random.default_rng(seed), light=light) for shift in (0, 0.1, 1)
    )

    def change(pixels):
        return np.abs(still.pixels - pixels.astype(int))[still.hole].mean()

    assert change(np.roll(next_pixel.pixels, (-1, -1), (0, 1))) < 0.1
    assert change(nudged.pixels) < 0.2 * change(next_pixel.pixels)  # a tenth of the way, and rounding


def test_a_clips_light_is_followed_part_of_the_way(faces):
    pixels, landmarks = faces[0]
    bright, dim = measure_lighting(pixels, landmarks), measure_lighting(pixels // 2, landmarks)
    assert bright.toward(dim, 0.25).gain == pytest.approx(0.75 * bright.gain + 0.25 * dim.gain)


@pytest.mark.parametrize("style", ["surgical", "cup", "fold", "cloth"])
def test_a_loop_reaches_a_bare_ear_and_goes_in_under_hair(faces, style):
    landmarks = turned_head(3 * faces[0][1], 25)
    bald = np.full((768, 768, 3), (200, 150, 130), np.uint8)
    haired = bald.copy()
    haired[:, : round(landmarks[:2, 0].max()) + 8] = (40, 30, 25)
    unit = np.linalg.norm(landmarks[CHIN] - landmarks[EYES].mean(0))
    for pixels, reaches in ((bald, True), (haired, False)):
        solid = np.argwhere(draw_mask(pixels, landmarks, np.random.default_rng(0), style, "proper").solid)[:, ::-1]
        assert (KDTree(solid).query(landmarks[0])[0] < 0.03 * unit) == reaches
        assert solid[:, 1].min() > landmarks[[0, 16], 1].min() - 0.1 * unit  # nothing climbs the temple


def test_a_mesh_carries_a_picture_as_an_affine_warp_does():
    rng, texels = np.random.default_rng(0), np.add.outer(1j * np.linspace(0, 63, 9), np.linspace(0, 63, 7))
    picture = cv2.resize(rng.integers(256, size=(6, 6, 3), dtype=np.uint8), (64, 64))
    for _ in range(10):
        matrix = cv2.getRotationMatrix2D((32, 32), rng.uniform(0, 360), 1) + rng.normal(0, 0.1, (2, 3)) + (0, 0, 32)
        mesh = to_complex(transform(to_points(texels), matrix))
        canvas = Canvas(np.s_[:128, :128], (128, 128), 1, 64, 0)
        inside = canvas.fill([border(mesh / 64)]) == 255
        expected = cv2.warpAffine(picture, matrix, (128, 128), borderMode=cv2.BORDER_REPLICATE).astype(int)
        assert np.abs(canvas.texture(picture, mesh / 64, texels) - expected)[inside].max() <= 2
        assert inside.sum() == pytest.approx(63**2 * np.linalg.det(matrix[:, :2]), rel=0.08)


def test_mirroring_reverses_the_head_turn(faces):
    landmarks = faces[0][1].copy()
    landmarks[27:36, 0] += 12
    assert head_turn(landmarks) > 5
    assert head_turn(landmarks[MIRRORED] * (-1, 1)) == pytest.approx(-head_turn(landmarks))


def test_it_needs_neither_unmask_nor_torch():
    check = "import data_synth, sys; sys.exit('unmask' in sys.modules or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
