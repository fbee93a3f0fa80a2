"""The detector's and the segmenter's examples: labels follow their pixels through every change."""

import cv2
import numpy as np
import pytest
import torch
from torch.utils.data import default_collate

from data_synth.landmarks import five_points, upright_axes
from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.faces.face import LABELS, WITH_MASK, WORN_WRONGLY, Face
from unmask.faces.frame import Frame
from unmask.networks.layouts import Part
from unmask.networks.segmenter import Segmenter
from unmask.training.data.batch_augment import BatchRng
from unmask.training.data.batch_views import Views
from unmask.training.data.crop_examples import Crop
from unmask.training.data.drawn_masks import DrawnMasks
from unmask.training.data.faces import TrainingFace
from unmask.training.data.labelled_masks import MARGIN
from unmask.training.data.labelled_scenes import split_fold
from unmask.training.data.scene_sources import BOX, Target
from unmask.training.data.scenes import Scenes
from unmask.training.tasks.detection import augment_scenes
from unmask.training.tasks.segmentation import Segmentation
from unmask.training.teacher import with_segmenter


def batch_rng(count):
    return BatchRng(torch.Generator().manual_seed(0), count, slice(0, count))


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_view_without_zoom_is_a_flip_and_a_clockwise_turn(quarters, mirrored):
    picture = torch.rand(1, 2, 16, 16)
    views = Views(16, torch.tensor([mirrored]), torch.tensor([quarters]), torch.ones(1), torch.zeros(1, 2))
    expected = (picture.flip(3) if mirrored else picture).rot90(-quarters, (2, 3))
    torch.testing.assert_close(views.pictures(picture), expected, atol=1e-5, rtol=0)


def test_points_move_as_their_pixels_do():
    views, centres = Views.draw(64, batch_rng(32), 0.7, 0.2, 0.03), torch.arange(64) + 0.5
    coordinates = torch.stack(torch.meshgrid(centres, centres, indexing="xy")).expand(32, -1, -1, -1)
    sources = views.pictures(coordinates)[:, :, 30, 35]  # where that pixel of each view came from
    torch.testing.assert_close(views.points(sources[:, None])[:, 0], torch.tensor([35.5, 30.5]).expand(32, -1))


def test_the_segmenters_roll_is_that_of_its_landmarks(faces):
    pixels, landmarks = faces[0]
    crop = Crop(pixels, np.zeros((256, 256), bool), np.ones((256, 256), bool), WITH_MASK, landmarks)
    task = Segmentation(Segmenter(width=16, knows_roll=True), {}, turned=0.7)
    batch = task.augment(default_collate([crop.example()] * 24), batch_rng(24))
    assert set(batch["quarters"].tolist()) == {0, 1, 2, 3}
    for points, quarters, taught in zip(batch["landmarks"].numpy(), batch["quarters"], batch["loss_mask"], strict=True):
        five = five_points(points)
        right, angle = upright_axes(five)[0], np.pi / 2 * int(quarters)
        assert right @ (np.cos(angle), np.sin(angle)) > 0.95 and (five[1] - five[0]) @ right > 0
        assert taught.any() == (quarters == 0)


def test_pasted_and_turned_heads_keep_their_boxes_and_classes():
    pixels = np.zeros((200, 300, 3), np.uint8)
    cv2.ellipse(pixels, (120, 90), (20, 30), 0, 0, 360, (255, 255, 255), -1)
    upright = Face.upright(np.array([100.0, 60, 141, 121]))
    head = Target(Face(upright.box, upright.points, 1, WORN_WRONGLY), BOX)
    scenes = Scenes(
        [lambda *_: (np.zeros((900, 900, 3), np.uint8), [], 1)], [1], 256, 1, [lambda *_: (pixels, [head], 1)]
    )
    examples = [scenes.draw(0, np.random.default_rng(seed)) for seed in range(40)]
    alone = [x for x in examples if (x["kinds"] > 0).sum() == 1]
    batch = augment_scenes(default_collate(alone), batch_rng(len(alone)), 0.5)
    taught = batch["kinds"][:, 0] == BOX
    assert taught.sum() > 5 and (batch["labels"][taught, 0] == LABELS.index(WORN_WRONGLY)).all()
    for picture, box in zip(batch["pixels"][taught].mean(3), batch["boxes"][taught, 0], strict=True):
        left, top, right, bottom = box.round().int().tolist()
        inside = picture[top:bottom, left:right]
        assert (inside > (inside.max() + inside.min()) / 2).float().mean() == pytest.approx(np.pi / 4, abs=0.12)


def test_glasses_of_a_parsing_map_stay_in_front_of_a_drawn_mask(faces):
    pixels, landmarks = faces[0][0].copy(), faces[0][1]
    parts, nose = np.full((256, 256), Part.SKIN, np.uint8), int(landmarks[30, 1])
    parts[nose - 6 : nose + 12], pixels[nose - 6 : nose + 12] = Part.GLASSES, 0
    source = DrawnMasks([TrainingFace(pixels, landmarks, parts=parts)], 128, bare=0, blanked=0, stickers=0, occluded=0)
    for example in (source.draw(0, np.random.default_rng(seed)) for seed in range(6)):
        front, mask = example["front"][0], example["mask"][0]
        assert (
            front[tuple(example["landmarks"][30].round().astype(int)[::-1])] and mask.any() and not (front & mask).any()
        )
        assert np.percentile(example["pixels"][cv2.erode(front.view(np.uint8), None, iterations=2) > 0], 90) < 60


def test_the_folds_share_out_the_scenes():
    folds = [split_fold(list(range(23)), 5, fold) for fold in range(5)]
    assert sorted(x for _, unseen in folds for x in unseen) == list(range(23))
    assert all(sorted(kept + unseen) == list(range(23)) for kept, unseen in folds)
    assert split_fold(list(range(23)), 5, None)[0] == list(range(23))
    with pytest.raises(UnmaskError, match=r"examples\.fold"):
        split_fold([], 5, 5)


def test_the_segmenter_is_half_of_a_second_teachers_opinion(faces, masked):
    frame = Frame.of_detection(Face.around(faces[0][1]))
    frame = Frame(frame.centre, MARGIN * frame.side, frame.angle)
    crop, solid = (frame.crop(x, 160) for x in (masked[0].pixels, masked[0].solid.view(np.uint8)))
    outline = with_segmenter(lambda _: np.zeros((1, 160, 160)), Segmenter.from_pretrained(), Runtime())
    (probability,) = outline([crop])
    assert (
        probability.max() <= 0.5
        and ((probability > 0.25) & (solid > 0)).sum() > 0.85 * ((probability > 0.25) | (solid > 0)).sum()
    )
