import cv2
import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from scipy.spatial import KDTree
from skimage import data

from data_synth import draw_mask
from data_synth.stickers import paste_sticker
from unmask import Inpainter, Unmasker, UnmaskError
from unmask.faces.detector import Detector
from unmask.faces.face import LABELS
from unmask.faces.finder import FaceAnalyser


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


def test_the_fill_beats_every_single_colour(unmasker, faces, masked):
    """The truth's median minimises the absolute error of one colour, so only drawn structure can do better.

    The portraits are pooled: a plausible mouth may be wrong for one face, but not on average.
    """
    ours = best_flat = 0
    for (truth, _), drawn in zip(faces, masked, strict=True):
        ours += error(np.asarray(unmasker(drawn.pixels).image), truth, drawn.solid)
        best_flat += np.abs(truth[drawn.solid] - np.median(truth[drawn.solid], 0)).mean()
    assert ours < best_flat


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


def test_a_mask_over_the_whole_photo_is_refused(unmasker):
    with pytest.raises(UnmaskError, match="covers the whole photo"):
        unmasker(data.coffee(), np.ones((400, 600), bool))


def test_a_grey_photo_stays_grey(unmasker, masked):
    result = unmasker(Image.fromarray(masked[0].pixels).convert("L"))
    assert result.outcomes == ["unmasked"] and not np.ptp(result.photo.pixels, axis=2).any()


def test_a_sepia_jpeg_is_filled_in_its_own_tones(unmasker, masked, tmp_path):
    ends = (30, 15, 0), (255, 240, 210), (170, 115, 70)
    ImageOps.colorize(Image.fromarray(masked[0].pixels).convert("L"), *ends).save(tmp_path / "a.jpg", quality=75)
    tones = KDTree(np.array(ImageOps.colorize(Image.linear_gradient("L"), *ends))[:, 0])
    result = unmasker(tmp_path / "a.jpg")
    stray, _ = tones.query(result.photo.pixels[masked[0].solid])
    assert result.outcomes == ["unmasked"] and np.percentile(stray, 99) < 8


def test_what_lies_under_transparent_pixels_does_not_matter(unmasker, masked):
    shown = cv2.ellipse(np.zeros((256, 256), np.uint8), (128, 120), (62, 100), 0, 0, 360, 255, -1)
    first, second = (
        unmasker(np.dstack([np.where(shown[..., None], masked[0].pixels, np.uint8(under)), shown]))
        for under in ((0, 255, 0), (255, 0, 255))
    )
    assert first.outcomes == ["unmasked"] and np.array_equal(first.photo.alpha, shown)
    assert np.array_equal(first.photo.pixels[shown > 0], second.photo.pixels[shown > 0])


def test_a_photo_with_its_mask_erased_is_its_own_mask(unmasker, masked):
    pixels, hole = masked[0].pixels, masked[0].hole
    erased = np.dstack([pixels, ~hole * np.uint8(255)])
    assert unmasker(erased, erased).image == unmasker(pixels, hole).image.convert("RGBA")


@pytest.mark.parametrize("overlap", [10, 16, 34])
def test_where_masks_touch_each_pixel_is_painted_by_its_own_face(faces, masked, overlap):
    class Numbered(Inpainter):
        count = 0

        def __call__(self, images, holes, seeds):
            self.count += len(images)
            levels = torch.arange(self.count - len(images), self.count) * 2.0 - 1
            return levels[:, None, None, None].expand_as(images)

    (_, behind), (_, front) = faces
    shift = np.rint(behind[14] - front[2] - (overlap, 0)).astype(int)
    head = cv2.fillConvexPoly(np.zeros((256, 256), np.uint8), cv2.convexHull(front.astype(np.int32)), 1)
    head = cv2.dilate(head | masked[1].solid, np.ones((41, 7), np.uint8))
    layers = (masked[1].pixels, head, masked[1].solid.view(np.uint8))
    pixels, head, solid = (cv2.warpAffine(x, np.column_stack([np.eye(2), shift]), (384, 256)) for x in layers)
    scene = np.where(head[..., None], pixels, np.pad(masked[0].pixels, ((0, 0), (0, 128), (0, 0)), "edge"))
    # The half-hidden face scores about the default threshold, so rounding would decide whether it is found.
    result = Unmasker(Numbered(), FaceAnalyser(Detector(threshold=0.3)))(scene)
    assert result.outcomes == ["unmasked"] * 2
    solids = solid > 0, np.pad(masked[0].solid, ((0, 0), (0, 128))) & (head == 0)
    white = sorted((result.photo.pixels[x] > 127).mean() for x in solids)
    assert white[0] < 0.05 and white[1] > 0.95


def test_a_result_is_saved_in_the_format_of_its_suffix(unmasker, masked, tmp_path):
    Image.fromarray(masked[0].pixels).save(tmp_path / "a.jpg", dpi=(300, 300))
    unmasker(tmp_path / "a.jpg").save(tmp_path / "b.jpg")
    before, after = Image.open(tmp_path / "a.jpg"), Image.open(tmp_path / "b.jpg")
    assert (after.quantization, after.info["dpi"]) == (before.quantization, (300, 300))
    assert b"TrainedAlgorithmicMedia" in after.info["xmp"]


def test_a_failed_method_is_never_passed_off_as_a_result(analyser, masked):
    class Broken(Inpainter):
        def __call__(self, images, holes, seeds):
            return images / 0

    with pytest.raises(UnmaskError, match="Broken gave NaN"):
        Unmasker(Broken(), analyser)(masked[0].pixels)
