from collections import Counter
from itertools import count, islice

import numpy as np
import pytest
import torch

from data_synth.landmarks import CHIN, EYES, UPPER_LIP
from data_synth.stickers import paste_sticker
from unmask.training.data.batch_augment import BatchRng, relight, warp, warp_grid
from unmask.training.data.holed_faces import augment_faces
from unmask.training.task import ECHO_DELAY, echoed


def rng(total=4, rows=slice(None)):
    return BatchRng(torch.Generator().manual_seed(0), total, rows)


def numbered_batches(first, times):
    for batch in echoed(lambda start: ({"n": torch.tensor([n])} for n in count(start)), first, times):
        yield batch["n"].tolist()


@pytest.mark.parametrize("times", [1, 3])
def test_echoing_uses_each_part_that_often_and_can_start_anywhere(times):
    settled = times * ECHO_DELAY
    batches = list(islice(numbered_batches(0, times), 4 * settled))
    uses = Counter(number for batch in batches for number in batch)
    assert {uses[number] for number in range(settled, 3 * settled)} == {times}
    assert all(len(set(batch)) == times for batch in batches[times:])
    for first in (5, 2 * settled + 1):
        assert list(islice(numbered_batches(first, times), 9)) == batches[first : first + 9]


def test_no_variety_changes_nothing():
    pixels = 255 * torch.rand(4, 16, 16, 3)
    torch.testing.assert_close(relight(pixels, rng(), 0), pixels, rtol=0, atol=1e-3)
    layers = pixels.movedim(3, 1)
    torch.testing.assert_close(warp(layers, warp_grid(16, rng(), 0)), layers, rtol=0, atol=1e-2)


def test_a_hole_is_bent_with_its_face_and_alike_in_any_part_of_the_batch():
    hole = torch.zeros(4, 1, 64, 64, dtype=torch.bool)
    hole[..., 20:50, 16:44] = True
    pixels, layout = 200 * hole.movedim(1, 3).expand(-1, -1, -1, 3).byte(), hole[:, 0, ::2, ::2].byte()
    batch = {"pixels": pixels, "hole": hole, "inside": hole, "loss_mask": hole, "layout": layout}
    varied = augment_faces(batch, rng(), 1)
    bright = varied["pixels"][..., 1] > varied["pixels"][..., 1].amax((1, 2), keepdim=True) / 2
    assert (varied["hole"][:, 0] != bright).sum() < 0.2 * (varied["hole"] != hole).sum()
    halved = varied["hole"][:, 0, ::2, ::2]
    assert (varied["layout"] != halved).sum() < 0.5 * (layout != halved).sum()
    half = augment_faces({name: value[2:] for name, value in batch.items()}, rng(4, slice(2, 4)), 1)
    torch.testing.assert_close(half, {name: value[2:] for name, value in varied.items()})


@pytest.mark.parametrize("seed", range(8))
def test_a_sticker_covers_the_mouth_down_to_the_chin_and_changes_nothing_else(faces, seed):
    pixels, landmarks = faces[seed % 2]
    pasted, mask = paste_sticker(pixels, landmarks, np.random.default_rng(seed))
    covered = mask[*landmarks.round().astype(int).T[::-1]]
    assert covered[UPPER_LIP] and not covered[EYES].any() and (pasted[~mask] == pixels[~mask]).all()
    eyes_to_chin = landmarks[CHIN, 1] - landmarks[EYES, 1].mean()
    assert abs(np.flatnonzero(mask.any(1))[-1] - landmarks[CHIN, 1]) < 0.1 * eyes_to_chin
