import cv2
import numpy as np
import pytest
from scipy import ndimage

from unmask.evaluation.realism import edge_ratio, square


@pytest.mark.parametrize("seed", range(10))
def test_the_edge_ratio_is_its_definition_on_the_whole_picture(seed):
    rng = np.random.default_rng(seed)
    result, truth = rng.integers(0, 256, (2, 60, 80, 3), np.uint8)
    hole = cv2.circle(np.zeros((60, 80), np.uint8), rng.integers(0, 60, 2).tolist(), 18, 1, cv2.FILLED) > 0
    inner = ndimage.binary_erosion(hole, np.ones((9, 9)), border_value=1)

    def strength(pixels):
        grey = ndimage.gaussian_filter(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(float), 1, mode="mirror")
        return np.percentile(np.hypot(*np.gradient(grey))[inner], 95)

    assert edge_ratio(result, truth, hole) == pytest.approx(strength(result) / strength(truth), rel=1e-4)


def test_half_the_contrast_is_half_the_ratio_and_some_holes_have_none():
    truth = np.random.default_rng(0).integers(0, 128, (40, 40, 1), np.uint8).repeat(3, 2) * 2
    hole = np.pad(np.ones((20, 20), bool), 10)
    assert edge_ratio(truth // 2, truth, hole) == pytest.approx(0.5)
    assert "flat" in edge_ratio(truth, np.full_like(truth, 77), hole)
    assert "under 9 px" in edge_ratio(truth, truth, np.eye(40, dtype=bool))
    assert "empty" in edge_ratio(truth, truth, hole & False)


def test_the_square_is_centred_on_the_hole_but_stays_in_the_picture():
    pixels, hole = np.arange(30 * 40).reshape(30, 40), np.zeros((30, 40), bool)
    hole[10:14, 10:20] = True
    assert np.array_equal(square(pixels, hole), pixels[7:17, 10:20])
    assert np.array_equal(square(pixels, np.roll(hole, 16, 0)), pixels[20:30, 10:20])
