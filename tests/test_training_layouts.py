"""Where training faces get their layouts, landmarks and split."""

import shutil

import numpy as np
import pytest
import torch

from data_synth.landmarks import CHIN, LOWER_LIP, NOSE_TIP, head_turn
from unmask.errors import UnmaskError
from unmask.io.images import write_png
from unmask.networks.discriminators import TokenDiscriminator
from unmask.networks.layouts import UNKNOWN, Part, one_hot
from unmask.training.data.faces import load_faces
from unmask.training.data.holed_faces import HoledFaces
from unmask.training.data.parsing import read_parsing_map
from unmask.training.data.profile_points import HEADER, read_profile_points
from unmask.training.losses.adversarial import Adversarial
from unmask.training.losses.fill import Fill
from unmask.training.losses.layout import Expression, cross_entropy_and_dice
from unmask.training.losses.reconstruction import Semantic

JAW = [(20, 80), (22, 100), (26, 120), (34, 138), (48, 152), (66, 164), (86, 174), (106, 180), (124, 176)]
EYE = [(100, 62), (114, 56), (128, 58), (106, 76), (112, 72), (118, 72), (122, 76), (112, 79), (118, 79)]
NOSE = [(134, 76), (140, 88), (146, 100), (152, 112), (140, 122), (132, 122), (124, 118)]
PROFILE = np.array([*JAW, *EYE, *NOSE, (114, 142), (138, 134), (136, 141), (136, 152), (135, 144)], float)


@pytest.fixture
def root(face_tree, tmp_path):
    return shutil.copytree(face_tree, tmp_path / "set/Img/faces")


def load(root, **options):
    return load_faces(str(root), 256, 0.3, "shipped", str(root.parents[2] / "cache"), **options)


def test_a_parsing_map_of_any_size_stays_in_step_with_its_photo(root):
    labels = np.zeros((128, 128), np.uint8)
    labels[40:70, 30:64] = 13
    for path in root.rglob("*.png"):
        write_png(path, np.kron(labels > 0, np.full((2, 2), 255, np.uint8))[..., None].repeat(3, 2))
        write_png(root.with_name("faces-parsing") / path.relative_to(root), labels)
    examples = HoledFaces(load(root)[0], 256)
    for seed in range(6):
        drawn = examples.draw(seed, np.random.default_rng(seed))
        hair, bright = drawn["layout"] == Part.HAIR, drawn["pixels"][::2, ::2, 1] > 100
        assert (hair != bright).sum() < 0.05 * hair.sum()
        assert ((drawn["layout"] == UNKNOWN) == drawn["inside"][0, ::2, ::2]).mean() < 0.02


def test_teeth_are_the_bright_part_of_the_mouth_and_a_coloured_map_is_refused(tmp_path):
    labels, pixels = np.full((12, 12), 12, np.uint8), np.full((12, 12, 3), (180, 90, 90), np.uint8)
    labels[:6], pixels[:3], pixels[3:6] = 10, 220, (70, 20, 20)
    write_png(tmp_path / "map.png", labels)
    assert read_parsing_map(tmp_path / "map.png", pixels)[[1, 4, 8], 0].tolist() == [
        Part.TEETH,
        Part.MOUTH,
        Part.LOWER_LIP,
    ]
    write_png(tmp_path / "map.png", pixels)
    with pytest.raises(UnmaskError, match="labels"):
        read_parsing_map(tmp_path / "map.png", pixels)


def test_the_shipped_parser_finds_the_nose_and_lips_of_plain_photos(root):
    face = load(root, parser="shipped")[0][0]
    lip = (face.landmarks[LOWER_LIP] + face.landmarks[66]) / 2
    found = [
        face.parts[round(y), round(x)] for x, y in (face.landmarks[NOSE_TIP], lip, face.landmarks[[2, 30]].mean(0))
    ]
    assert found == [Part.NOSE, Part.LOWER_LIP, Part.SKIN]


@pytest.mark.parametrize("facing", [1, -1])
def test_thirty_profile_points_give_a_turned_head_with_its_nose_and_chin(tmp_path, facing):
    points = PROFILE * (facing, 1)
    (tmp_path / "points.csv").write_text(f"{','.join(HEADER)}\na/b.jpg,{','.join(map(str, points.ravel()))}\n")
    landmarks = read_profile_points(tmp_path)[tmp_path / "a/b.jpg"]
    assert np.isfinite(landmarks).all() and facing * head_turn(landmarks) > 30
    np.testing.assert_allclose(landmarks[[NOSE_TIP, CHIN]], points[[21, 8]])


@pytest.mark.parametrize(
    ("table", "header", "separator"),
    [("Eval/list_eval_partition.txt", "", " "), ("Img/list_eval_partition.csv", "image_id,partition\r\n", ",")],
)
def test_celebas_split_is_kept(root, table, header, separator):
    path = root.parents[1] / table
    path.parent.mkdir(exist_ok=True)
    path.write_text(header + "".join(f"{n}.jpg{separator}{(n > 4) + (n > 6)}\r\n" for n in range(12)), newline="")
    assert [len(part) for part in load(root)] == [5, 2]


def test_the_layout_loss_of_a_uniform_guess():
    layout = torch.full((1, 8, 8), UNKNOWN)
    layout[:, :4] = Part.SKIN
    count, logits = len(Part), torch.zeros(1, len(Part), 8, 8)
    logits[..., 4:, :] = torch.randn(1, count, 4, 8)  # where nothing is known
    assert cross_entropy_and_dice(logits, one_hot(layout)) == pytest.approx(
        np.log(count) + 1 - 2 / (1 + count), abs=1e-4
    )


def test_a_face_with_no_known_lips_teaches_no_expression():
    layout, logits = torch.full((2, 4, 4), UNKNOWN), torch.zeros(2, 3, requires_grad=True)
    layout[1, 2] = Part.LOWER_LIP
    outputs = {"layout": (None, layout), "expression": (logits, torch.zeros(2, dtype=torch.long))}
    Expression()(Fill(None, None, None, {}, outputs=outputs)).backward()
    assert logits.grad.any(1).tolist() == [False, True]


def test_the_losses_on_tokens_share_one_pass_and_the_distance_is_the_cosine():
    torch.manual_seed(0)
    (truth, result), passes = torch.randn(2, 2, 3, 16, 16), []
    transformer = torch.nn.Conv2d(3, 64, 4, 4)
    expected = 1 - torch.cosine_similarity(transformer(truth), transformer(result)).mean()
    transformer.register_forward_hook(lambda *_: passes.append(1))
    fill = Fill(truth, result.requires_grad_(), torch.ones(2, 1, 16, 16), {"progress": 0}, transformer=transformer)
    fooling, _ = Adversarial(TokenDiscriminator(64), ["tokens"])(fill)
    torch.testing.assert_close(Semantic()(fill), expected, atol=1e-3, rtol=0)
    assert len(passes) == 2 and torch.autograd.grad(fooling, result)[0].any()
