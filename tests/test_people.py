import itertools

import numpy as np
import pytest

from unmask.errors import UnmaskError
from unmask.recognition.people import read_people


@pytest.fixture
def root(tmp_path):
    for name, number in itertools.product(("Ada_Byron", "Zoë", "Bo"), (1, 2, 10)):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / f"{name}_{number:04d}.jpg").touch()
    return tmp_path


def read(root, text, key="pairs"):
    (root / "list.txt").write_bytes(text.encode())
    return read_people(root, **{key: root / "list.txt"})


@pytest.mark.parametrize("header", ["", "10\t300\n", "1100\n", "\ufeffname,imagenum1,imagenum2,\n", "# pairs\n\n"])
@pytest.mark.parametrize(
    ("separator", "end"), [("\t", "\n"), (" ", "\r\n"), (",", ",\n"), ("; ", "\r"), ("   ", " \n\n")]
)
def test_pair_files_read_the_same_however_they_were_saved(root, header, separator, end):
    rows = (["Ada_Byron", "1", "10"], ["Zoë", "02", "Bo", "1"])
    people = read(root, header + "".join(separator.join(row) + end for row in rows))
    assert [[people.paths[i].stem for i in pair] for pair in people.pairs] == [
        ["Ada_Byron_0001", "Ada_Byron_0010"],
        ["Zoë_0002", "Bo_0001"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Bo 1 2\nBo 1 Zoë 7", "line 2 .* photo 7 of Zoë, which is not in"),
        ("Bo 1 2\nBo one Zoë 1", "line 2 .* should be"),
        ("Bo 1 1", "with itself"),
        ("Bo 1 2", "only one person"),
        ("Bo 1 2\nZoë 1 2", "no impostors"),
        ("Bo 1 Zoë 2", "no person with two photos"),
        ("", "no pairs"),
    ],
)
def test_a_bad_pair_file_is_named_with_its_cause(root, text, message):
    with pytest.raises(UnmaskError, match=message):
        read(root, text)


def test_labels_say_which_photos_wear_a_mask(root):
    lines = [
        f"{name}, {n}, {'cloth' if n == 2 else 'No-Mask'}, checked"
        for name in ("Ada_Byron", "Zoë", "Bo")
        for n in (1, 2, 10)
    ]
    assert read(root, "\n".join(["name,index,type", *lines]), "labels").mask_types == [None, "cloth", None] * 3
    with pytest.raises(UnmaskError, match="no line for Ada_Byron/Ada_Byron_0001"):
        read(root, "\n".join(lines[1:]), "labels")


def labelled(root, labels, header="", separator=","):
    rows = [[name, str(n), x] for name in ("Ada_Byron", "Zoë", "Bo") for n, x in zip((1, 2, 10), labels, strict=True)]
    return read(root, "\n".join([header, *map(separator.join, rows)]), "labels").mask_types[:3]


def test_labels_may_be_flags_or_several_words(root):
    assert labelled(root, ["1", "0", "FALSE"], "person,photo,masked") == ["masked", None, None]
    assert labelled(root, ["1", "0", "0"], "sep=;\nperson;photo;masked", ";") == ["masked", None, None]
    assert labelled(root, ["TRUE", "0", "yes"], "person,photo,is_unmasked") == [None, "masked", None]
    assert labelled(root, ["surgical blue", "not masked", "no mask"], separator=" ") == ["surgical blue", None, None]
    assert labelled(root, ["N 95", "no valve", "without_mask"], separator=" ") == ["N 95", "no valve", None]


@pytest.mark.parametrize("labels", [["0", "1", "2"], ["cloth", "none", "NA"]])
def test_a_label_that_may_or_may_not_be_a_mask_is_refused(root, labels):
    with pytest.raises(UnmaskError, match=r"line 4 of .*no-mask"):
        labelled(root, labels)


def test_without_a_file_every_pair_comes_once_up_to_the_limit(root, monkeypatch):
    assert sorted(map(tuple, np.sort(read_people(root).pairs).tolist())) == list(itertools.combinations(range(9), 2))
    monkeypatch.setattr("unmask.recognition.people.MOST_PAIRS", 5)
    people = read_people(root)
    assert np.equal(*people.person[people.pairs].T).tolist() == [True] * 5 + [False] * 5
