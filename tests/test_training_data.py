import shutil

import numpy as np
import pytest

from unmask.errors import UnmaskError
from unmask.faces.skin import skin_tone
from unmask.io.images import write_png
from unmask.training.data.drawn_masks import DrawnMasks
from unmask.training.data.face_cache import TrainingFace
from unmask.training.data.faces import FaceSet, load_faces
from unmask.training.data.holed_faces import HoledFaces
from unmask.training.data.landmark_tables import read_landmark_tables
from unmask.training.task import Stream, batch_numbers
from unmask.training.teacher import snap_to_edges


@pytest.fixture
def load(tmp_path):
    return lambda root, share=0.3: load_faces(str(root), 256, share, "shipped", str(tmp_path / "cache"))


def test_validation_is_split_by_person(load, face_tree):
    training, validation = load(face_tree)
    assert len(training) + len(validation) == 12 and len(validation) in (3, 6)
    assert not set(training.people) & set(validation.people)


def test_photos_without_landmarks_are_located_once_and_bad_ones_counted(load, faces, tmp_path, caplog, monkeypatch):
    for number, (pixels, _) in enumerate(faces):
        write_png(tmp_path / f"flat/00000/{number}.png", pixels)
    write_png(tmp_path / "flat/00000/wall.png", np.zeros((64, 64, 3), np.uint8))
    (tmp_path / "flat/00000/broken.jpg").write_text("no picture")
    with caplog.at_level("INFO", "unmask"):
        first = load(tmp_path / "flat")
    assert "2 faces, 2 photos skipped" in caplog.text and "broken.jpg" in caplog.text
    monkeypatch.setattr("unmask.faces.finder.FaceAnalyser", None)
    assert [part.rows.tolist() for part in load(tmp_path / "flat")] == [part.rows.tolist() for part in first]


def test_a_photo_that_changes_is_cut_again(load, face_tree, tmp_path):
    root = shutil.copytree(face_tree, tmp_path / "faces")
    load(root)
    write_png(root / "p0/0.png", np.zeros((256, 256, 3), np.uint8))
    assert sum(not part[index].pixels.any() for part in load(root) for index in range(len(part))) == 1


def test_a_users_triples_supply_the_mask(load, faces, masked, tmp_path):
    for number, ((pixels, _), drawn) in enumerate(zip(faces, masked, strict=True)):
        green = np.where(drawn.hole[..., None], np.uint8([0, 255, 0]), pixels)
        for folder, picture in (("clean", pixels), ("masked", green), ("masks", drawn.hole)):
            write_png(tmp_path / f"own/{folder}/{number}.png", picture)
    source = DrawnMasks(load(tmp_path / "own")[0], 128, bare=0, blanked=0)
    examples = [source.draw(0, np.random.default_rng(seed)) for seed in range(5)]  # one may be turned grey
    red, green, _ = np.median(np.vstack([x["pixels"][x["mask"][0]] for x in examples]), 0)
    assert green > red + 100


def test_an_empty_folder_is_a_clear_error(load, tmp_path):
    with pytest.raises(UnmaskError, match="no pictures in"):
        load(tmp_path)


@pytest.mark.parametrize(("separator", "end"), [(",", "\n"), (";", "\r\n"), ("\t", "\r")])
def test_landmark_tables_take_any_separator(tmp_path, separator, end):
    rows = [["file", *(f"v{n}" for n in range(136))], ["a\\b.jpg", *map(str, range(136))]]
    (tmp_path / "landmarks.csv").write_bytes(end.join(map(separator.join, rows)).encode("utf-8-sig"))
    assert read_landmark_tables(tmp_path)[tmp_path / "a/b.jpg"].ravel().tolist() == list(range(136))


def test_an_epoch_gives_each_example_once_over_all_processes():
    class Numbers(list):
        def draw(self, index, rng):
            return self[index]

    stream, ranks = Stream(Numbers(range(24)), 5), [batch_numbers(0, 4, rank, 3) for rank in range(3)]
    first, second = ([stream[n] for _ in range(2) for rank in ranks for n in next(rank)] for _ in range(2))
    assert sorted(first) == sorted(second) == list(range(24)) and first != second


def test_the_teachers_outline_snaps_to_the_masks_edge():
    crop, truth, rough = np.full((160, 160, 3), (200, 150, 120), np.uint8), *np.zeros((2, 160, 160), np.float32)
    crop[70:130, 45:115], truth[70:130, 45:115], rough[72:132, 47:117] = (90, 160, 230), 1, 0.95
    crop += np.random.default_rng(0).integers(8, size=crop.shape, dtype=np.uint8)
    assert (snap_to_edges(crop, rough) == truth).all() and snap_to_edges(crop, 0.6 * rough) is None


def test_landmark_columns_are_taken_by_their_names(tmp_path):
    points = np.arange(136).reshape(68, 2) + 0.5
    header = ["score", *(f"{axis}_{number}" for axis in "XY" for number in range(1, 69)), "file"]
    (tmp_path / "landmarks.csv").write_text(f"{';'.join(header)}\n0.9;{';'.join(map(str, points.T.ravel()))};a.jpg\n")
    np.testing.assert_array_equal(read_landmark_tables(tmp_path)[tmp_path / "a.jpg"], points)


def test_the_rare_share_favours_dark_faces(faces):
    pixels, landmarks = faces[0]
    light, dark = TrainingFace(pixels, landmarks), TrainingFace(pixels // 3, landmarks)
    assert skin_tone(dark.pixels, landmarks) < 10 < 41 < skin_tone(pixels, landmarks)

    class Faces(list):
        most_turned = FaceSet.most_turned

    examples = HoledFaces(Faces([light] * 3 + [dark]), 32, rare_share=1)
    darkness = [examples.draw(0, np.random.default_rng(seed))["pixels"].mean() < 75 for seed in range(150)]
    assert np.mean(darkness) == pytest.approx((0.25 + 1 - 0.75**3) / 2, abs=0.1)


@pytest.mark.parametrize("large", ["train", "val"])
def test_two_folders_are_not_split_as_two_people(tmp_path, face_tree, large):
    lines = (face_tree / "landmarks.csv").read_text().splitlines()
    for number, line in enumerate(lines):
        name, _, points = line.partition(",")
        folder = tmp_path / "set" / (large if number > 3 else {"train": "val", "val": "train"}[large])
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.png").symlink_to(face_tree / name)
        lines[number] = f"{folder.name}/{number}.png,{points}"
    (tmp_path / "set/landmarks.csv").write_text("\n".join(lines))
    assert [len(x) for x in load_faces(str(tmp_path / "set"), 64, 0.02, "shipped", str(tmp_path))] == [11, 1]
