"""Tables of groups and landmarks, as people and their tools save them."""

import numpy as np
import pytest

from unmask.errors import UnmaskError
from unmask.evaluation.groups import read_csv_groups
from unmask.io.tables import PictureNames
from unmask.training.data.landmark_tables import read_landmark_tables

ANGLES = np.linspace(0, 2 * np.pi, 68, endpoint=False)
POINTS = np.column_stack([200 + 60 * np.cos(ANGLES), 150 + 80 * np.sin(ANGLES)]).round(1).astype(np.float32)


@pytest.fixture
def groups(tmp_path):
    def read(text, names):
        (tmp_path / "groups.csv").write_text(text)
        return read_csv_groups(tmp_path / "groups.csv", names)

    return read


@pytest.mark.parametrize(
    ("cells", "names", "expected"),
    [
        (["796", "1294.0", "10001"], ["00796", "01294", "10001"], ["00796", "01294", "10001"]),
        (["img_1.jpg", "IMG_2.JPG", "photos/IMG_3.jpg"], ["IMG_1", "IMG_2", "IMG_3"], ["IMG_1", "IMG_2", "IMG_3"]),
        (["a.jpg", "b.jpg"], ["x/a", "x/b", "y/b"], ["x/a", None]),
        (["train/a.jpg", "val/a.jpg"], ["a"], [None, None]),
        (["a.jpg", "other/a.jpg"], ["a"], ["a", None]),
        (["7", "y/a", ""], ["07", "007", "x/a"], [None, None, None]),
    ],
)
def test_a_cell_is_matched_only_where_one_picture_fits(cells, names, expected):
    assert PictureNames(names).match(cells) == expected


@pytest.mark.parametrize(("index", "suffix"), [("", ".png"), ("", ""), ("Unnamed: 0", ".png")])
def test_row_numbers_are_not_taken_for_names(groups, index, suffix):
    text = f"{index},file,site\n0,2{suffix},N\n1,0{suffix},S\n2,1{suffix},S\n"
    assert groups(text, ["0", "1", "2"]) == {"site": {"0": "S", "1": "S", "2": "N"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [(",key,site\n0,1,N\n1,0,S\n", "columns 1 and 2"), (",file,site\n0,a.png,N\n1,b.png,S\n", "no column")],
)
def test_a_doubtful_column_of_names_is_refused(groups, text, message):
    with pytest.raises(UnmaskError, match=message):
        groups(text, ["0", "1"])


def test_rows_and_pictures_left_over_are_named(groups, caplog):
    assert groups("file,site\na,N\nstray,S\n", ["a", "lonely"]) == {"site": {"a": "N"}}
    assert "stray" in caplog.text and "lonely" in caplog.text


def test_versions_stay_apart_and_na_is_missing_only_among_numbers(groups):
    found = groups("file,version,region\na,3.1,NA\nb,3.10,EU\nc,NA,EU\n", ["a", "b", "c"])
    assert found == {"version": {"a": "3.1", "b": "3.10"}, "region": {"a": "NA", "b": "EU", "c": "EU"}}
    ages = groups("file,age\ni0,NA\n" + "".join(f"i{n},{20 + n}\n" for n in range(1, 20)), [f"i{n}" for n in range(20)])
    assert len(ages["age"]) == 19 and ages["age"]["i1"] == "Q1: 21 to 25"


@pytest.mark.parametrize("name", ["007.jpg", "007", "7"])
@pytest.mark.parametrize(
    ("header", "values"),
    [
        ([f"{axis}{n}" for n in range(68) for axis in "xy"], POINTS),
        ([f"lm_{axis}{n}" for axis in "xy" for n in range(68)], POINTS.T),
        ([f"point_{n}_{axis}" for n in range(1, 69) for axis in "yx"], POINTS[:, ::-1]),
        ([f"{axis}_{n}" for axis in "xyXY" for n in range(68)], np.r_[POINTS.T, -POINTS.T]),
        (list(map(str, range(136))), POINTS),
        (None, POINTS),
        (None, POINTS.T),
    ],
)
def test_landmarks_read_the_same_in_any_layout(tmp_path, name, header, values):
    rows = [["file", *header]] if header else []
    (tmp_path / "landmarks.csv").write_text("\n".join(map(",".join, [*rows, [name, *map(str, values.ravel())]])))
    (tmp_path / "007.jpg").touch()
    ((path, points),) = read_landmark_tables(tmp_path).items()
    assert path == tmp_path / "007.jpg"
    np.testing.assert_array_equal(points, POINTS)


def test_a_landmark_row_that_fits_two_photos_is_named_and_given_to_neither(tmp_path, caplog):
    (tmp_path / "landmarks.csv").write_text(",".join(["twin", *map(str, POINTS.ravel())]))
    photos = {tmp_path / "twin.jpg", tmp_path / "twin.png"}
    for path in photos:
        path.touch()
    assert not photos & set(read_landmark_tables(tmp_path)) and "several: twin" in caplog.text
