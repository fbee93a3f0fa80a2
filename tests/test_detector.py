import cv2
import numpy as np
import pytest
import torch
from skimage import data
from torchvision.ops import box_iou

from unmask.cli import main
from unmask.faces.detector import TILE, TILE_MARGIN, Detector
from unmask.faces.face import WITH_MASK, WITHOUT_MASK, Face
from unmask.io.images import write_png
from unmask.training.data.scene_sources import BOX_AND_POINTS, Target
from unmask.training.data.scenes import Scenes


@pytest.fixture(scope="module")
def find():
    return Detector()


@pytest.mark.parametrize(("side", "left"), [(40, 30), (100, 0), (256, TILE - TILE_MARGIN - 128), (520, 0), (1500, 0)])
def test_a_face_is_found_once_at_any_size_and_across_tiles(find, faces, masked, side, left):
    for pixels, label in ((faces[0][0], WITHOUT_MASK), (masked[0].pixels, WITH_MASK)):
        scene = np.full((side, max(side + 2 * left, side), 3), 120, np.uint8)
        scene[:, left : left + side] = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
        ((face,),) = find([scene])
        expected = Face.around(faces[0][1] * side / 256 + (left, 0))
        assert face.label == label and box_iou(*(torch.tensor(x.box[None]) for x in (face, expected))) > 0.55


def test_pictures_without_a_face_get_none(find):
    grey = [np.dstack([picture] * 3) for picture in (data.text(), data.brick(), data.coins())]
    assert find([data.rocket(), data.coffee(), *grey, np.zeros((1, 1, 3), np.uint8)]) == [[]] * 6


@pytest.mark.parametrize("seed", range(8))
def test_training_boxes_follow_the_picture(seed):
    pixels = np.zeros((200, 300, 3), np.uint8)
    cv2.ellipse(pixels, (120, 90), (20, 30), 0, 0, 360, (255, 255, 255), -1)
    target = Target(Face(np.array([100, 60, 141, 121]), np.tile([120.5, 90.5], (5, 1)), 1, WITH_MASK), BOX_AND_POINTS)
    example = Scenes([lambda rng, side: (pixels, [target], rng.uniform(0.4, 1))], [1], 192, 1).draw(
        0, np.random.default_rng(seed)
    )
    for points, kind in zip(example["points"], example["kinds"], strict=True):
        if kind == BOX_AND_POINTS:
            assert example["pixels"][int(points[0, 1]), int(points[0, 0])].mean() > 130


def test_a_detector_trains_on_labels_with_the_users_own_class_names(faces, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(4):
        write_png(tmp_path / f"set/images/{number}.png", faces[0][0])
        (tmp_path / "set/labels").mkdir(exist_ok=True)
        (tmp_path / f"set/labels/{number}.txt").write_text("0 0.5 0.45 0.4 0.5\n")
    (tmp_path / "set/classes.txt").write_text("nu\n")
    train = ["train", "experiment=detector-smoke", "data.scenes_root=set", "output=out"]
    assert main(train) == 2
    assert main([*train, "data.classes={nu: without_mask}"]) == 0
    assert main(["detect", "input=set/images", "detector.weights=out", "output=found"]) == 0
