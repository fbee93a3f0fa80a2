"""Faces at any roll and in profile, and what lies in front of their masks."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from data_synth import draw_mask
from data_synth.landmarks import CHIN, LOWER_LIP, NOSE_TIP, UPPER_LIP, five_points, transform, upright_axes
from unmask import Unmasker
from unmask.cli import main
from unmask.devices import Runtime
from unmask.faces.any_roll import AnyRollDetector, turned_back
from unmask.faces.detector import Detector
from unmask.faces.face import WITH_MASK, WITHOUT_MASK, Face
from unmask.faces.finder import FaceAnalyser
from unmask.faces.frame import Frame
from unmask.faces.holes import predicted_hole
from unmask.io.images import write_png
from unmask.io.results import read_records
from unmask.jobs.sample import describe
from unmask.jobs.synth import draw_masks
from unmask.jobs.wardrobe import Wardrobe
from unmask.networks.segmenter import NO_FACE, Segmenter
from unmask.training.data.profile_points import read_profile_points


@pytest.fixture(scope="module")
def unmasker():
    return Unmasker.from_pretrained(method="flat")


def turned(picture, degrees):
    matrix = cv2.getRotationMatrix2D((127.5, 127.5), degrees, 1)
    return cv2.warpAffine(picture.view(np.uint8), matrix, (256, 256)), matrix


@pytest.mark.parametrize("detector", [Detector, AnyRollDetector])
@pytest.mark.parametrize("degrees", [0, 60, 90, 180, 270])
def test_a_turned_mask_comes_off_and_a_turned_bare_face_stays(unmasker, faces, masked, degrees, detector):
    unmasker = Unmasker(unmasker.inpainter, FaceAnalyser(detector()))
    for (truth, landmarks), drawn in zip(faces, masked, strict=True):
        pixels, matrix = turned(drawn.pixels, degrees)
        result = unmasker(pixels)
        assert result.outcomes == ["unmasked"] and result.mask[turned(drawn.solid, degrees)[0] > 0].mean() > 0.97
        if degrees % 90 == 0:  # between the quarter turns, the shipped detector's points lag behind the roll
            error = np.linalg.norm(result.faces[0].points - transform(five_points(landmarks), matrix), axis=1).mean()
            assert error < 0.1 * result.faces[0].size
        bare = unmasker(turned(truth, degrees)[0])
        assert bare.outcomes == ["bare"] and not bare.mask.any()


@pytest.mark.parametrize("quarters", range(4))
def test_a_face_comes_back_from_a_turned_view_to_its_own_pixels(quarters):
    photo = np.zeros((30, 50), int)
    photo[4:11, 20:33], photo[6, 22] = 1, 2
    view = np.rot90(photo, quarters)
    inside, spot = (np.argwhere(view >= level)[:, ::-1] for level in (1, 2))
    face = turned_back(Face(np.r_[inside.min(0), inside.max(0) + 1], spot + 0.5), view.shape, quarters)
    assert face.box.tolist() == [20, 4, 33, 11] and face.points.tolist() == [[22.5, 6.5]]


def test_the_command_finds_one_who_stands_beside_one_who_lies(faces, masked, tmp_path):
    write_png(tmp_path / "two.png", np.hstack([faces[0][0], np.rot90(masked[1].pixels)]))
    assert main(["detect", f"input={tmp_path}/two.png", "detector=any-roll", f"output={tmp_path}/out"]) == 0
    (record,) = read_records(tmp_path / "out/results.jsonl")
    left, right = sorted(record["faces"], key=lambda face: face["box"][0])
    assert (left["label"], right["label"]) == (WITHOUT_MASK, WITH_MASK)
    assert upright_axes(np.array(left["landmarks"]))[1, 1] > 0.9 < upright_axes(np.array(right["landmarks"]))[1, 0]


def with_roll(analyser, roll):
    """`roll(images)` gives the roll head's logits."""
    analyser.segmenter.register_forward_hook(lambda _, inputs, output: output._replace(roll=roll(inputs[0])))
    return analyser


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_roll_head_rights_a_face_that_a_detector_took_for_upright(faces, masked, quarters):
    pixels, matrix = turned(masked[0].pixels, 90 * quarters)
    landmarks = transform(faces[0][1], matrix)
    upright = Runtime().images([Frame.of_detection(Face.around(faces[0][1])).crop(masked[0].pixels, 128)])

    def by_likeness(images):
        errors = torch.stack([(images - upright.rot90(-x, (2, 3))).abs().mean((1, 2, 3)) for x in range(4)], 1)
        return 20 * torch.nn.functional.one_hot(errors.argmin(1), NO_FACE + 1).float()

    analyser = with_roll(FaceAnalyser(lambda _: [[Face.upright(Face.around(landmarks).box)]]), by_likeness)
    (((face, analysis),),) = analyser.survey([pixels], 20)
    assert analysis.is_upright and face.label == WITH_MASK
    assert np.linalg.norm(analysis.landmarks - landmarks, axis=1).mean() < 0.05 * face.size
    assert np.linalg.norm(face.points - five_points(landmarks), axis=1).mean() < 0.05 * face.size


@pytest.mark.parametrize("logits", [(1.0, 0, 1, 0, 0), (0.0, 0, 0, 0, 9)], ids=["either way up", "no face"])
def test_doubt_is_reported_and_never_painted(unmasker, faces, masked, logits):
    analyser = with_roll(FaceAnalyser(), lambda images: torch.tensor(logits).expand(len(images), -1))
    result = Unmasker(unmasker.inpainter, analyser)(masked[0].pixels)
    assert result.outcomes == ["unsure"] and np.array_equal(result.photo.pixels, masked[0].pixels)
    assert describe(result, 20)["status"] == "left_masked" and "which way is up" in describe(result, 20)["reason"]
    assert not draw_masks(faces[0][0], analyser.survey([faces[0][0]], 20)[0], 0, Wardrobe.of()).mask.any()


@pytest.mark.parametrize(
    ("upright", "upside_down", "is_bare", "winner"),
    [(0.6, 0.9, False, 0.9), (0.6, 0.68, False, 0.6), (0.6, 0.9, True, 0.6), (0.85, 0.99, False, 0.85)],
)
def test_only_a_clearly_better_masked_view_overrules_an_upright_one(
    faces, masked, upright, upside_down, is_bare, winner
):
    face, pixels = Face.around(faces[0][1]), masked[0].pixels
    other = np.rot90(faces[0][0] if is_bare else pixels, 2)
    photo = np.hstack([pixels, other])

    def find(photos):  # in either view, the left face is the one that stands
        return [[replace(face, score=upright if x is photo else upside_down, label=WITH_MASK)] for x in photos]

    (survey,) = FaceAnalyser(find).survey([photo], 20)
    assert survey[0][0].score == winner


def test_a_face_that_is_masked_one_way_up_and_bare_the_other_is_left_alone(unmasker, faces, masked):
    photo, face = masked[0].pixels, replace(Face.around(faces[0][1]), label=WITH_MASK)
    turned_face = replace(turned_back(face, photo.shape, 2), score=0.9)
    looks = iter([replace(face, score=0.6), turned_face])
    analyser, reads = FaceAnalyser(lambda _: [[next(looks)]]), []

    def bare_from_the_second_read(_, inputs, output):
        reads.append(None)
        return output._replace(wear=torch.tensor([[0.0, 9, 0]])) if len(reads) > 1 else output

    analyser.segmenter.register_forward_hook(bare_from_the_second_read)
    result = Unmasker(unmasker.inpainter, analyser)(photo)
    assert result.outcomes == ["unsure"] and not result.mask.any()


@pytest.mark.parametrize("quarters", range(4))
def test_a_faces_box_turns_with_it(faces, quarters):
    matrix = cv2.getRotationMatrix2D((0, 0), 90 * quarters, 1)
    corners = transform(Face.around(faces[0][1]).box.reshape(2, 2), matrix)
    np.testing.assert_allclose(Face.around(transform(faces[0][1], matrix)).box, np.sort(corners, 0).ravel(), atol=1e-3)


def test_the_fill_stops_at_what_is_in_front_however_far_it_is_grown(analyser, masked):
    ((_, analysis),) = analyser.main_faces([masked[0].pixels])
    bar = np.zeros_like(analysis.mask_probability)
    bar[:, 60:68] = 1  # narrow enough to be closed as a notch
    behind = replace(analysis, mask_probability=analysis.mask_probability * (1 - bar))
    for front, is_filled in ((bar, False), (0 * bar, True)):
        hole = predicted_hole(replace(behind, front_probability=front), (256, 256), 0.1, Frame.of_landmarks)
        under = analysis.frame.uncrop(bar * (analysis.mask_probability > 0.9), hole.region) > 0.99
        assert under.any() and ((hole.opacity[under] > 0) == is_filled).all()


def test_a_drawn_mask_covers_a_profiles_nose_mouth_and_chin(shared_data):
    for seed, landmarks in enumerate(list(read_profile_points(shared_data / "profiles").values())[::40]):
        rng, points = np.random.default_rng(seed), landmarks + 100
        solid = draw_mask(np.full((520, 520, 3), 128, np.uint8), points, rng, wear="proper").solid
        columns, rows = points[[NOSE_TIP, UPPER_LIP, LOWER_LIP, CHIN]].round().astype(int).T
        assert solid[rows, columns].all()


def test_a_segmenter_that_is_given_the_newer_heads_starts_as_it_was(masked, tmp_path):
    shipped = Segmenter.from_pretrained()
    plain = Segmenter(**shipped.config | {"knows_roll": False, "knows_occluders": False})
    plain.load_state_dict(shipped.state_dict(), strict=False)
    plain.save_pretrained(tmp_path / "plain")
    newer = Segmenter(width=16, knows_roll=True, knows_occluders=True)
    newer.start_from(tmp_path / "plain").save_pretrained(tmp_path / "grown")
    before, grown = (
        Unmasker.from_pretrained(method="flat", segmenter_weights=tmp_path / x) for x in ("plain", "grown")
    )
    assert grown.analyser.segmenter.roll and grown.analyser.segmenter.front
    assert np.array_equal(grown(masked[0].pixels).mask, before(masked[0].pixels).mask)
