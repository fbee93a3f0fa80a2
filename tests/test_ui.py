"""The work behind the page; test_ui_page.py has the server and the browser."""

import cv2
import numpy as np
import pytest
import torch

from data_synth.landmarks import CHIN, MOUTH_LEFT, UPPER_LIP
from unmask import Inpainter, Unmasker, UnmaskError
from unmask.conventions import seed_of
from unmask.io.images import Photo
from unmask.ui.corrections import Stroke, rasterise
from unmask.ui.progress import Cancelled, Progress
from unmask.ui.workbench import Choices, Workbench


class Fickle(Inpainter):
    """Any change to the hole gives a wholly different fill."""

    def __init__(self):
        self.layer, self.seen = torch.nn.Identity(), []

    def __call__(self, images, holes, seeds):
        self.seen.append(self.layer(images))
        return torch.rand(images.shape, generator=torch.Generator().manual_seed(int(holes.sum()))) * 2 - 1


@pytest.fixture(scope="module")
def bench(analyser, tmp_path_factory):
    methods = {"fickle": lambda: Unmasker(Fickle(), analyser)}
    methods |= {name: lambda name=name: Unmasker.from_pretrained(method=name) for name in ("gan", "diffusion")}
    return Workbench(methods, tmp_path_factory.mktemp("saved"))


@pytest.fixture(scope="module")
def couple(bench, masked):
    """Two masked faces, so close that each lies in the other's crop."""
    opened = bench.open("couple", Photo(np.hstack([masked[0].pixels[:, :190], masked[1].pixels[:, 50:]])))
    assert len(opened.holes) == 2
    return opened


def draws(bench, opened, strokes=(), methods=("fickle",), **choices):
    results = bench.unmask(opened.corrected(strokes), Choices(methods, **choices), Progress())
    return {name: photo.pixels for name, photo in results}


def dab(point, width=12, erases=False):
    return Stroke(erases, width, [point])


def within(opened, points):
    hull = cv2.convexHull(points.astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(opened.mask.shape, np.uint8), hull, 1) > 0


def test_an_uncorrected_mask_gives_what_the_pipeline_does(bench, masked):
    opened = bench.open("a", Photo(masked[0].pixels))
    results = draws(bench, opened, methods=["gan", "diffusion"], draws=2, seed=3)
    assert list(results) == ["gan", "diffusion-1", "diffusion-2"]
    for method, name in (("gan", "gan"), ("diffusion", "diffusion-1")):
        expected = bench.methods[method]()(masked[0].pixels, seed=seed_of(3, "a"))
        assert (results[name] == expected.photo.pixels).all() and (opened.mask == expected.mask).all()
    assert (results["diffusion-1"] != results["diffusion-2"]).any()


@pytest.mark.parametrize("seed", range(8))
def test_a_dab_changes_only_its_surroundings_and_never_a_mouth(bench, couple, seed):
    rng, face, erases = np.random.default_rng(seed), list(couple.holes)[seed % 2], seed % 4 > 1
    hole, other = couple.holes[face], couple.holes[list(couple.holes)[1 - seed % 2]]
    rim = np.argwhere((hole.opacity > 0) & (hole.opacity < 1)) + [x.start for x in hole.region]
    stroke = dab(rng.choice(rim)[::-1], erases=erases)
    before, after = (draws(bench, couple, x)["fickle"] for x in ([], [stroke]))
    changed, under = (before != after).any(2), np.logical_or(*rasterise([stroke], couple.mask.shape))
    assert changed[under].any() and not changed[other.region][other.opacity > 0].any()
    assert not changed[within(couple, couple.analyses[face].landmarks[MOUTH_LEFT:])].any()
    assert np.hypot(*(np.argwhere(changed)[:, ::-1] - stroke.points[0]).T).max() < 0.1 * hole.frame.side + 10
    outside = ~couple.corrected([stroke]).mask
    assert (after == couple.photo.pixels)[outside].all() and (outside[under] == erases).all()


def test_a_touch_up_runs_one_face_in_the_crop_that_it_had(bench, masked):
    opened, seen = bench.open("a", Photo(masked[0].pixels)), bench.methods["fickle"]().inpainter.seen
    draws(bench, opened)
    seen.clear()
    draws(bench, opened, [dab(opened.analyses[0].landmarks[CHIN], 30)])
    opened.fills.clear()
    draws(bench, opened)
    again, first = seen
    assert (again[..., :80, :] == first[..., :80, :]).all() and (again != first).any()


def test_a_large_correction_draws_the_face_anew(bench, couple):
    face = next(iter(couple.holes))
    landmarks = couple.analyses[face].landmarks
    before, after = (draws(bench, couple, x)["fickle"] for x in ([], [dab(landmarks[CHIN], 100)]))
    assert (before != after)[within(couple, landmarks[MOUTH_LEFT:])].mean() > 0.9


def test_the_last_stroke_wins_and_an_erased_mask_is_reported(bench, couple):
    face = next(iter(couple.holes))
    mouth = couple.analyses[face].landmarks[UPPER_LIP]
    assert couple.corrected([dab(mouth, 40, True)]).left_masked() == {face: "erased from the tint"}
    assert not couple.corrected([dab(mouth, 40, True), dab(mouth, 44)]).touch_ups
    with pytest.raises(UnmaskError, match="nothing to fill"):
        draws(bench, couple, [dab(mouth, 2000, True)])


def test_a_face_left_as_too_small_is_filled_once_it_is_painted(analyser, masked, tmp_path):
    bench = Workbench({"fickle": lambda: Unmasker(Fickle(), analyser, min_face=500)}, tmp_path)
    opened = bench.open("a", Photo(masked[0].pixels))
    painted = opened.corrected([dab(opened.faces[0].points[3:].mean(0), 50)])
    assert (opened.corrected([]).left_masked(), painted.left_masked()) == ({0: "too small"}, {})
    assert [change.face for change in painted.touch_ups] == [0]


def test_paint_where_no_face_was_found_is_filled_exactly(bench):
    opened = bench.open("wall", Photo(np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)))
    line = Stroke(False, 20, [(100, 100), (200, 100)])
    changed = (draws(bench, opened, [line])["fickle"] != opened.photo.pixels).any(2)
    y, x = np.indices(changed.shape) + 0.5
    distance = np.hypot(x - x.clip(100, 200), y - 100)
    assert changed[distance < 9].all() and not changed[distance > 11].any()


def test_an_expression_reaches_the_methods_that_have_one(bench, masked):
    opened = bench.open("a", Photo(masked[0].pixels))
    smile, neutral = (draws(bench, opened, [], ["gan", "fickle"], expression=x) for x in ("smile", "neutral"))
    assert list(smile) == ["gan-smile", "fickle"] and (smile["gan-smile"] != neutral["gan-neutral"]).any()


def test_cancelling_stops_within_a_network_and_keeps_no_half_result(bench, masked):
    class Impatient(Progress):
        def report(self, text, fraction=None):
            self.is_cancelled = bool(self.fraction)
            super().report(text, fraction)

    opened, progress = bench.open("a", Photo(masked[0].pixels)), Impatient()
    with pytest.raises(Cancelled):
        list(bench.unmask(opened.corrected([]), Choices(["diffusion"]), progress))
    assert 0 < progress.fraction < 0.5 and not opened.fills
    assert draws(bench, opened)


@pytest.mark.parametrize("wrong", [{"methods": []}, {"draws": 0}, {"draws": 9}, {"seed": -1}, {"expression": "sad"}])
def test_wrong_choices_are_refused_by_name(wrong):
    with pytest.raises(UnmaskError, match=next(iter(wrong)).removesuffix("s")):
        Choices(**{"methods": ["gan"]} | wrong)
