import cv2
import numpy as np
import pytest
from skimage.transform import estimate_transform

from data_synth.landmarks import transform
from unmask.faces.compositing import cut_out
from unmask.faces.finder import FaceAnalysis
from unmask.faces.frame import Frame
from unmask.faces.holes import Hole, without_overlap


def random_frame(seed):
    rng = np.random.default_rng(seed)
    return Frame(rng.uniform(280, 320, 2), rng.uniform(30, 380), rng.uniform(-3, 3))


@pytest.mark.parametrize("seed", range(10))
def test_a_crop_shows_the_points_that_its_matrix_says_and_goes_back(seed):
    frame, places = random_frame(seed), np.dstack(np.meshgrid(*[np.arange(600, dtype=np.float32)] * 2))
    crop = frame.crop(places, 96)
    np.testing.assert_allclose(transform(crop[3:-3, 3:-3], frame.matrix(96)), places[3:93, 3:93], atol=0.25)
    region = frame.region(places.shape)
    inner = np.abs(transform(places[region], frame.matrix(96)) - 47.5).max(2) < 40
    np.testing.assert_allclose(frame.uncrop(crop, region)[inner], places[region][inner], atol=0.8)


@pytest.mark.parametrize("seed", range(5))
def test_fitting_is_the_least_squares_similarity(seed):
    points, template = np.random.default_rng(seed).uniform(0, 100, (2, 5, 2))
    expected = cv2.invertAffineTransform(estimate_transform("similarity", template, points).params[:2])
    np.testing.assert_allclose(Frame.fitting(points, template, 112).matrix(112), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_hidden_pixels_leave_no_trace_in_a_cut(seed):
    pixels, hidden = np.full((600, 600, 3), 90, np.uint8), np.zeros((600, 600), bool)
    hidden[290:330, 270:320] = True
    pixels[hidden] = (255, 0, 255)
    crop, hole = cut_out(pixels, hidden, random_frame(seed), 128)
    assert hole.any() and not crop[hole].any() and np.abs(crop[~hole].astype(int) - 90).max() <= 2  # rounding


def test_each_pixel_of_overlapping_holes_goes_to_the_nearest_face_that_outlined_it():
    holes, analyses = [], []
    for mouth, left, right, opacity in [(20, 0, 60, 1), (61, 30, 90, 0.5), (100, 85, 120, 1)]:
        frame = Frame(np.array([mouth, 0]), 80, 0)
        holes.append(Hole(frame, np.s_[0:4, left:right], np.full((4, right - left), opacity, np.float32)))
        analyses.append(FaceAnalysis(frame, np.zeros((8, 8)), np.tile(frame.centre, (68, 1)), np.ones(3) / 3))
    painted, expected = np.zeros((2, 3, 4, 120))
    for layer, hole in zip(painted, without_overlap(holes, analyses), strict=True):
        layer[hole.region] = hole.opacity
    expected[0, :, :41], expected[1, :, 41:60], expected[1, :, 60:85], expected[2, :, 85:] = 1, 1, 0.5, 1
    assert np.array_equal(painted, expected)
