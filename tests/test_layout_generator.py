import numpy as np
import pytest
import torch
from torch.nn import functional as F

from unmask import Unmasker, UnmaskError
from unmask.faces.frame import Frame
from unmask.networks.blocks import enlarge, max_halve
from unmask.networks.coarse import Draft
from unmask.networks.detail import DetailNetwork, halve
from unmask.networks.generator import Generator
from unmask.networks.layout_generator import LayoutGenerator
from unmask.networks.layouts import UNKNOWN, Expression, Part, expression_of, one_hot
from unmask.networks.perceptual import VggFeatures
from unmask.networks.pruning import pivots, prune
from unmask.networks.renderer import part_colours
from unmask.networks.windows import Windows, windows_on_holes

SMALL = {"size": 64, "coarse_widths": (16, 16, 32), "renderer_widths": (8, 8, 16, 16)}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def random_holes(seed, count, size):
    rng, holes = np.random.default_rng(seed), torch.zeros(count, 1, size, size)
    for hole in holes[1:]:  # the first stays empty
        (top, left), (bottom, right) = np.sort(rng.integers(size, size=(2, 2)), 0)
        hole[:, top : bottom + 1, left : right + 1] = 1
    return holes


@pytest.mark.parametrize("seed", range(10))
def test_each_window_holds_its_hole_and_lies_in_the_frame(seed):
    holes, seen = random_holes(seed, 6, 64), []
    for faces, windows in windows_on_holes(holes, 4, 8):
        assert torch.equal(windows.cut(holes[faces]).sum((1, 2, 3)), holes[faces].sum((1, 2, 3)))
        assert (windows.corners >= 0).all() and not (windows.corners % 8).any()
        assert (windows.corners + torch.tensor([windows.width, windows.height]) <= 64).all()
        seen += faces
    assert sorted(seen) == [1, 2, 3, 4, 5]


def test_windows_cut_and_paste_as_slices_do_at_any_scale():
    windows, layers = Windows(torch.tensor([[8, 16], [0, 32]]), 32, 16, 64), torch.rand(2, 3, 32, 32)
    assert torch.equal(windows.cut(layers), torch.stack([layers[0, :, 8:16, 4:20], layers[1, :, 16:24, :16]]))
    pasted = windows.paste(layers, torch.zeros(2, 3, 8, 16))
    layers[0, :, 8:16, 4:20] = layers[1, :, 16:24, :16] = 0
    assert torch.equal(pasted, layers)


def test_part_colours_carry_each_parts_known_colour_through_fog():
    layout, colours = torch.randint(3, (1, 8, 8)).repeat_interleave(4, 1).repeat_interleave(4, 2), torch.rand(3, 3)
    truth, known = colours[layout].permute(0, 3, 1, 2), torch.ones(1, 1, 32, 32)
    known[..., 8:24, 8:24] = 0
    torch.testing.assert_close(part_colours(truth * known, known, one_hot(layout)), truth, atol=1e-3, rtol=0)


def test_the_expression_is_read_from_the_mouth():
    layout = torch.full((4, 10, 10), Part.SKIN.value)
    layout[:, 2], layout[:, 6] = Part.UPPER_LIP, Part.LOWER_LIP
    layout[1, 3], layout[2, 3], layout[3, 3, :2] = Part.TEETH, Part.MOUTH, Part.TEETH
    assert expression_of(layout).tolist() == [Expression.NEUTRAL, Expression.SMILE, *[Expression.PARTED] * 2]
    assert not one_hot(torch.full((1, 2, 2), UNKNOWN)).any()


@pytest.mark.parametrize("kind", ["generator", "detail"])
def test_a_fill_depends_on_neither_the_hole_nor_the_batch_and_keeps_the_rest(kind):
    generator, detail = LayoutGenerator(**SMALL), DetailNetwork(128, 8)

    @torch.no_grad()
    def fill(images, holes):
        if kind == "generator":
            return generator.fill(images, holes)
        known = images.masked_fill(holes > 0, 0)
        return detail(known, holes, generator.fill(*halve(known, holes)))

    size = 64 if kind == "generator" else 128
    images, holes = torch.rand(4, 3, size, size), random_holes(1, 4, size)
    result = fill(images, holes)
    assert torch.equal(result, fill(images.masked_fill(holes > 0, torch.nan), holes))
    assert torch.equal(result * (1 - holes), images * (1 - holes)) and (result * holes).any()
    torch.testing.assert_close(result[2:3], fill(images[2:3], holes[2:3]), atol=1e-4, rtol=0)


def test_either_generator_starts_from_the_others_coarse_stage(tmp_path):
    Generator(64, (16, 16, 32), (16, 16), normalised=True, takes_drafts=True).save_pretrained(tmp_path / "old")
    old, images, holes = Generator.from_pretrained(tmp_path / "old"), torch.rand(2, 3, 64, 64), random_holes(0, 2, 64)
    new = LayoutGenerator().start_from(tmp_path / "old")
    new.save_pretrained(tmp_path / "new")
    again = Generator(normalised=True).start_from(tmp_path / "new")
    assert type(Generator.from_pretrained(tmp_path / "new")) is LayoutGenerator and type(again) is Generator
    for generator in (new, again):
        torch.testing.assert_close(generator.coarse_fill(images, holes), old.coarse_fill(images, holes))


def test_pivots_pass_over_copies():
    sources = torch.randn(500, 2) * torch.tensor([3, 1])
    assert (pivots(sources[:, [0, 0, 0, 1, 1]].T.cov(), 2) > 2).tolist() == [False, True]


def test_pruning_away_copied_channels_keeps_the_features():
    narrow, wide, fitted = (VggFeatures(2, widths=x).features for x in ([4, 4], [8, 8], [4, 4]))
    for small, large in zip(narrow.parameters(), wide.parameters(), strict=True):
        copies = small.repeat(2, *[1] * (small.ndim - 1))
        large.copy_(copies.repeat(1, 2, 1, 1) / 2 if small.ndim > 1 and small.shape[1] == 4 else copies)
    kept, images = prune(wide, fitted, torch.randn(8, 3, 32, 32)), torch.randn(2, 3, 32, 32)
    expected = wide(images)[:, kept[-1]]
    assert sorted((kept[-1] % 4).tolist()) == [0, 1, 2, 3]
    assert F.mse_loss(fitted(images), expected) < 1e-3 * expected.var()


@torch.no_grad()
def test_parted_lips_are_chosen_only_with_a_draft():
    generator, known, holes = LayoutGenerator(**SMALL), torch.rand(1, 3, 64, 64), torch.zeros(1, 1, 64, 64)
    generator.layout.expression[-1].bias.copy_(torch.tensor([0, 100, 200]))
    for draft, expected in ((None, Expression.SMILE), (Draft(known[..., ::2, ::2], torch.ones(1)), Expression.PARTED)):
        chosen, given = (generator.structure(known, holes, draft, x) for x in (None, torch.tensor([expected])))
        assert torch.equal(chosen.parts, given.parts)


def test_the_shipped_generator_draws_the_expression_asked_for(faces, masked):
    generator = Generator.from_pretrained().requires_grad_(False)
    frames = [Frame.of_landmarks(landmarks) for _, landmarks in faces]
    images = torch.tensor(np.stack([f.crop(x, 256) for f, (x, _) in zip(frames, faces, strict=True)])).movedim(3, 1)
    holes = torch.tensor(np.stack([f.crop(x.hole.view(np.uint8), 256) for f, x in zip(frames, masked, strict=True)]))
    holes = holes[:, None].float()
    for expression in (Expression.NEUTRAL, Expression.SMILE):
        structure = generator.structure((images / 127.5 - 1) * (1 - holes), holes, None, torch.full((2,), expression))
        assert expression_of(structure.layout()).tolist() == [expression] * 2


def test_an_expression_changes_the_result_and_is_refused_where_nothing_reads_it(masked):
    neutral, smile = (Unmasker.from_pretrained(expression=x)(masked[0].pixels) for x in ("neutral", "smile"))
    assert np.abs(neutral.photo.pixels.astype(int) - smile.photo.pixels).max() > 50
    for options in ({"expression": "frown"}, {"expression": "smile", "method": "coarse"}):
        with pytest.raises(UnmaskError, match="expression"):
            Unmasker.from_pretrained(**options)


def test_an_option_that_the_method_lacks_is_named():
    with pytest.raises(UnmaskError, match=r"gan .* 'steps'"):
        Unmasker.from_pretrained(steps=3)


def test_only_large_faces_get_the_detail_network():
    sizes = {}
    for detail in (True, False):
        inpainter = Unmasker.from_pretrained(detail=detail).inpainter
        sizes[detail] = [inpainter.size_for(Frame(np.zeros(2), side, 0)) for side in (250, 600)]
    assert sizes == {True: [256, 512], False: [256, 256]}


@pytest.mark.parametrize("function", [enlarge, max_halve])
def test_the_compilers_forms_equal_torchs_kernels(function, monkeypatch):
    x = torch.randn(2, 3, 6, 9)
    expected = function(x)
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: True)
    torch.testing.assert_close(function(x), expected)
