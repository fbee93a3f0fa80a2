"""InsightFace's .bin files and CFP's protocol."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest

from unmask.errors import UnmaskError
from unmask.recognition.people import read_people

PICTURES = [b"\xffa1", b"a2", b"a2", b"a3", b"a3", b"b1"]
FLAGS = [True, True, False]


def packed(tmp_path, content):
    (tmp_path / "set.bin").write_bytes(content if isinstance(content, bytes) else pickle.dumps(content))
    return read_people(tmp_path / "set.bin")


def pairs_of(people):
    return [people.paths[i] for i in people.pairs.flat], np.equal(*people.person[people.pairs].T).tolist()


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
@pytest.mark.parametrize("picture", [bytes, bytearray, lambda x: np.frombuffer(x, np.uint8)[:, None].copy()])
@pytest.mark.parametrize("flags", [FLAGS, np.array(FLAGS), list(np.array(FLAGS)), np.array(FLAGS, ">i8")])
def test_a_bin_file_reads_the_same_however_it_was_pickled(tmp_path, protocol, picture, flags):
    people = packed(tmp_path, pickle.dumps(([picture(x) for x in PICTURES], flags), protocol))
    assert pairs_of(people) == (PICTURES, FLAGS) and people.person.tolist() == [0, 0, 0, 1]


def test_a_bin_file_from_python_2_reads_too(tmp_path):
    strings = b"".join(b"U" + bytes([len(x)]) + x for x in PICTURES)  # its str, which is no text
    assert pairs_of(packed(tmp_path, b"\x80\x02](" + strings + b"e](\x88\x88\x89e\x86.")) == (PICTURES, FLAGS)


@pytest.mark.parametrize("seed", range(5))
def test_every_flag_stands_even_where_flags_contradict_each_other(tmp_path, seed):
    rng = np.random.default_rng(seed)
    pictures, flags = [bytes([x]) for x in rng.integers(12, size=60)], (rng.random(30) < 0.4).tolist()
    assert pairs_of(packed(tmp_path, (pictures, flags))) == (pictures, flags)


def test_code_in_a_bin_file_is_named_and_not_run(tmp_path):
    class Planted:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(UnmaskError, match=r"names the code \S*open"):
        packed(tmp_path, ([Planted(), b"a"], [True]))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an InsightFace"),
        (pickle.dumps((PICTURES, FLAGS))[:30], "not an InsightFace"),
        ({"weights": 1}, "not an InsightFace"),
        (([1, 2], [True]), "not an InsightFace"),
        ((np.array(PICTURES, object), FLAGS), "array of O"),
        ((PICTURES[:5], FLAGS), "5 pictures and 3 flags"),
        ((PICTURES, [True] * 3), "no impostors"),
    ],
)
def test_another_file_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(UnmaskError, match=message):
        packed(tmp_path, content)


@pytest.fixture
def cfp(tmp_path):
    """Four people with two frontal photos and one profile each, in two folds."""

    def write(name, lines):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes("".join(f"{line}\r\n" for line in lines).encode())

    for letter, pose, photos in (("F", "frontal", (1, 2)), ("P", "profile", (1,))):
        names = [f"Data/Images/00{x}/{pose}/0{n}.jpg" for x, n in itertools.product((1, 2, 3, 4), photos)]
        write(f"Protocol/Pair_list_{letter}.txt", [f"{n} ../{name}" for n, name in enumerate(names, 1)])
        for name in names:
            write(name, [])
    splits = {"FP/01": ("2,1", "1,2"), "FP/02": ("5,3", "6,4"), "FF/01": ("1,2", "1,3")}
    for fold, (same, different) in splits.items():
        write(f"Protocol/Split/{fold}/same.txt", [same])
        write(f"Protocol/Split/{fold}/diff.txt", [different])
    return tmp_path


def named_pairs(people):
    return [" ".join(str(Path(*people.paths[i].parts[-3:])) for i in pair) for pair in people.pairs]


def test_cfp_is_read_as_it_is_distributed(cfp):
    people = read_people(cfp)
    assert named_pairs(people)[:3] == [
        "001/frontal/02.jpg 001/profile/01.jpg",
        "001/frontal/01.jpg 002/profile/01.jpg",
        "003/frontal/01.jpg 003/profile/01.jpg",
    ]
    assert pairs_of(people)[1] == [True, False, True, False]
    assert named_pairs(read_people(cfp / "Data/Images", cfp / "Protocol/Split/FP/02")) == named_pairs(people)[2:]
    assert named_pairs(read_people(cfp, cfp / "Protocol/Split/FF"))[1] == "001/frontal/01.jpg 002/frontal/01.jpg"
    assert np.bincount(read_people(cfp / "Data/Images").person).tolist() == [3] * 4  # a pose is not a person


@pytest.mark.parametrize(
    ("line", "message"), [("1,9", "photo 9, which is not in"), ("1,2", "does not fit same"), ("1,x", "two numbers")]
)
def test_a_bad_cfp_line_is_named(cfp, line, message):
    (cfp / "Protocol/Split/FP/02/same.txt").write_text(line)
    with pytest.raises(UnmaskError, match=f"line 1 of .*{message}"):
        read_people(cfp)
    with pytest.raises(UnmaskError, match="Protocol/Split/FP or FF"):
        read_people(cfp, cfp / "Protocol")
