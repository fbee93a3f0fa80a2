import sys

import pytest

from unmask.errors import UnmaskError
from unmask.io.files import atomic_write, cache_file, find_images


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_names_are_relative_without_the_last_suffix(tmp_path):
    touch(
        tmp_path,
        "b/v1.2.JPG",
        "a, [1].heic",
        "._a.jpg",
        ".git/x.png",
        "__MACOSX/a.jpg",
        "notes.txt",
        "png",
    )
    found = find_images(tmp_path)
    assert list(found.items()) == [("a, [1]", tmp_path / "a, [1].heic"), ("b/v1.2", tmp_path / "b/v1.2.JPG")]
    assert list(find_images(tmp_path / "b/v1.2.JPG")) == ["v1.2"]


def test_files_that_would_share_a_name_are_all_kept(tmp_path):
    touch(tmp_path, "a.jpg", "a.png", "a.jpg.png", "A.jpg", "caf\u00e9.jpg", "cafe\u0301.png")
    found = find_images(tmp_path)
    assert set(found.values()) == set(tmp_path.iterdir())
    assert len({name.lower().replace("e\u0301", "\u00e9") for name in found}) == len(found)


def test_links_are_followed_but_not_round_a_loop(tmp_path):
    touch(tmp_path, "in/a.png", "elsewhere/b.png")
    for name, target in (("loop", "."), ("itself", "itself"), ("more", "../elsewhere")):
        (tmp_path / "in" / name).symlink_to(target)
    assert list(find_images(tmp_path / "in")) == ["a", "more/b"]


def test_a_missing_or_empty_folder_is_an_error(tmp_path):
    with pytest.raises(UnmaskError, match="no pictures"):
        find_images(tmp_path)
    with pytest.raises(UnmaskError, match="no file or folder"):
        find_images(tmp_path / "absent")


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "a.txt") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(sys.platform == "win32", reason="has no modes")
def test_a_cache_of_faces_is_its_owners_alone(tmp_path):
    touch(tmp_path, "old.sqlite")
    (tmp_path / "old.sqlite").chmod(0o644)
    paths = [cache_file("old.sqlite", tmp_path), cache_file("new.sqlite", tmp_path / "new"), tmp_path / "new"]
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o600, 0o600, 0o700]
