import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from data_synth import draw_mask
from data_synth.stickers import paste_sticker
from unmask import Inpainter, Unmasker, UnmaskError
from unmask.faces.face import LABELS


@pytest.fixture(scope="module")
def unmasker():
    return Unmasker.from_pretrained()


def error(pixels, truth, where):
    return np.abs(pixels[where].astype(float) - truth[where]).mean()


def test_a_mask_comes_off_and_nothing_else_changes(unmasker, faces, masked):
    for (truth, _), drawn in zip(faces, masked, strict=True):
        result = unmasker(drawn.pixels)
        pixels = np.asarray(result.image)
        assert result.outcomes == ["unmasked"] and result.mask[drawn.solid].mean() > 0.98
        assert (pixels[~result.mask] == drawn.pixels[~result.mask]).all()
        assert error(pixels, truth, drawn.solid) < error(drawn.pixels, truth, drawn.solid) / 2
        assert unmasker(pixels).outcomes == ["bare"]


@pytest.mark.parametrize("wear", ["under_nose", "chin"])
def test_a_wrongly_worn_mask_comes_off_too(unmasker, faces, wear):
    drawn = draw_mask(*faces[0], np.random.default_rng(1), "surgical", wear)
    result = unmasker(drawn.pixels)
    assert result.mask[drawn.solid].mean() > 0.95 and result.faces[0].label == LABELS[2]


def test_a_pasted_mask_is_covered_but_grown_only_if_asked(unmasker, faces):
    for seed, (truth, landmarks) in enumerate(faces):
        pixels, sticker = paste_sticker(truth, landmarks, np.random.default_rng(seed))
        tight, grown = (x(pixels).mask for x in (unmasker, Unmasker(unmasker.inpainter, unmasker.analyser, 0.024)))
        assert tight[sticker].mean() > 0.99 and tight.sum() < 1.2 * sticker.sum() < grown.sum()


def test_bare_faces_and_pictures_without_one_are_left_alone(unmasker, faces):
    for pixels, outcomes in [
        (faces[0][0], ["bare"]),
        (faces[1][0], ["bare"]),
        (data.coffee(), []),
        (faces[0][0][:1, :3], []),
    ]:
        result = unmasker(pixels)
        assert result.outcomes == outcomes and not result.mask.any() and (np.asarray(result.image) == pixels).all()


def test_a_path_an_image_and_an_array_give_the_same(unmasker, masked, tmp_path):
    image = Image.fromarray(masked[0].pixels)
    image.save(tmp_path / "a.png")
    first, *rest = (
        unmasker(source).image for source in (tmp_path / "a.png", str(tmp_path / "a.png"), image, masked[0].pixels)
    )
    assert all(other == first for other in rest)


def test_each_face_of_a_group_is_done_at_its_own_size(unmasker, faces, masked):
    scene, expected = np.full((900, 1400, 3), 110, np.uint8), np.zeros((900, 1400), bool)
    for drawn, side, left in ((masked[0], 896, 0), (masked[1], 128, 950)):
        scene[:side, left : left + side] = cv2.resize(drawn.pixels, (side, side))
        expected[:side, left : left + side] = cv2.resize(drawn.solid.view(np.uint8), (side, side)) > 0
    scene[500:756, 1000:1256] = faces[0][0]
    result = unmasker(scene)
    assert sorted(result.outcomes) == ["bare", "unmasked", "unmasked"]
    assert min(result.mask[:, part][expected[:, part]].mean() for part in (slice(900), slice(900, None))) > 0.95
    assert not result.mask[400:, 900:].any()


def test_with_a_given_mask_the_pixels_under_it_do_not_matter(unmasker, faces, masked):
    hole = masked[0].hole
    first, second = (unmasker(pixels, hole) for pixels in (faces[0][0], masked[0].pixels))
    assert first.image == second.image and (first.mask == hole).all()


def test_a_given_mask_is_filled_even_where_no_face_is(unmasker):
    pixels, hole = data.coffee(), np.zeros((400, 600), bool)
    hole[:30, :40] = hole[200:260, 300:380] = True
    result = unmasker(pixels, hole)
    assert (result.mask == hole).all() and (np.asarray(result.image)[hole] != pixels[hole]).any(1).mean() > 0.95
    with pytest.raises(UnmaskError, match="mask is 600x399 but the photo is 600x400"):
        unmasker(pixels, hole[1:])


def test_a_failed_method_is_never_passed_off_as_a_result(analyser, masked):
    class Broken(Inpainter):
        def __call__(self, images, holes, seeds):
            return images / 0

    with pytest.raises(UnmaskError, match="Broken gave NaN"):
        Unmasker(Broken(), analyser)(masked[0].pixels)
