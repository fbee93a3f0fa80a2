import json
import re
from urllib.parse import unquote

import numpy as np
import pytest

from unmask.faces.face import Face
from unmask.io.images import Photo, read_pixels
from unmask.pipeline import Result
from unmask.reports.gallery import PICTURES_PER_PAGE, SAMPLE, summarise, write_gallery
from unmask.reports.previews import close_up, preview_result, write_previews


def line(name, status="ok", outcomes=("unmasked",), **more):
    faces = [{"outcome": outcome} for outcome in outcomes]
    return {"input": f"{name}.jpg", "name": name, "status": status, "faces": faces, "views": ["before", "after"]} | more


def publish(folder, lines):
    (folder / "results.jsonl").write_text("".join(json.dumps(x) + "\n" for x in lines))
    write_gallery(folder, SAMPLE)
    return (folder / "index.html").read_text()


def names(page):
    return re.findall(r"<h3>(.*)\.\w+</h3>", page)


def test_failures_and_masks_left_on_come_first_in_the_page_and_the_terminal(tmp_path):
    crowd = line("crowd", outcomes=["bare", "unmasked", *["too_small"] * 12, "unsure"])
    page = publish(tmp_path, [line("a"), crowd, line("z", "failed", [], reason="it is <cut>")])
    words = "13 masks are still on (12 too small, 1 unsure which way is up)"
    assert names(page) == ["z", "crowd", "a"] and words in page and "it is &lt;cut&gt;" in page
    assert re.findall(r'alt="Face (\d+), before"', page) == [*map(str, range(3, 16)), "2", "1", "1"]
    first, second, *_ = summarise(tmp_path, SAMPLE).splitlines()
    assert (first, second) == ("3 photos: 1 failed, 1 with masks left on, 1 unmasked.", f"  crowd.jpg: {words}")


def test_many_photos_are_each_on_one_small_page_and_fewer_leave_no_page_behind(tmp_path):
    lines = [line(f"{number:03}") for number in range(500)] + [line("last", "left_masked", ["too_small"])]
    publish(tmp_path, lines)
    path, seen = tmp_path / "index.html", []
    while path:
        page = path.read_text()
        seen += names(page)
        assert page.count("<img") <= PICTURES_PER_PAGE and page.count("<img") == page.count('loading="lazy"')
        sheet = (path.parent / re.search(r'src="([^"]*)"', page)[1]).resolve()
        assert sheet == tmp_path / "closeups" / f"{names(page)[0]}.jpg"
        path = (following := re.search(r'rel="next" href="([^"]*)"', page)) and path.parent / following[1]
    assert seen == ["last", *(x["name"] for x in lines[:-1])] and (tmp_path / "pages/3.html").exists()
    publish(tmp_path, lines[:3])
    assert not list(tmp_path.glob("pages/*"))


def test_a_clip_gets_a_player_and_its_frames_left_masked_count(tmp_path):
    clip = line("a #1", video="videos/a #1.mp4", faces=[{"outcome": "unmasked", "left_masked": [[3, 5]]}])
    page = publish(tmp_path, [clip, line("b")])
    assert unquote(re.search(r'<video [^>]*src="([^"#]*)"', page)[1]) == clip["video"] and "the speech" in page
    assert summarise(tmp_path, SAMPLE).startswith("1 photo and 1 clip: 1 with masks left on, 1 unmasked.")


def test_a_line_of_an_older_run_shows_its_preview_and_no_close_ups(tmp_path):
    (tmp_path / "previews").mkdir()
    (tmp_path / "previews/a.jpg").touch()
    old = {key: value for key, value in line("a").items() if key != "views"}
    assert re.findall(r'src="([^"]*)"', publish(tmp_path, [old])) == ["previews/a.jpg"]


def test_the_sheet_has_a_row_for_each_face_and_a_column_for_each_draw(tmp_path):
    before, mask = np.zeros((300, 900, 3), np.uint8), np.zeros((300, 900), bool)
    mask[100:111, 100:111] = mask[200:211, 700:711] = True
    draws = [before.copy(), before.copy()]
    draws[0][mask], draws[1][100:111, 100:111], draws[1][200:211, 700:711] = 200, 200, 100
    faces = [Face.upright(np.array(box, float)) for box in ([100, 100, 111, 111], [700, 200, 711, 211])]
    record = preview_result(tmp_path, "a", Photo(before), Result(Photo(draws[0]), mask, faces, [], draws[1:]))
    assert record == {"views": ["before", "draw 0", "draw 1", "disagreement"]}
    middles = read_pixels(tmp_path / "closeups/a.jpg")[32::64, 32::64, 0]
    np.testing.assert_allclose(middles, [[0, 200, 200, 0], [0, 200, 100, 252]], atol=6)


@pytest.mark.parametrize("seed", range(20))
def test_a_close_up_at_its_own_size_is_the_padded_photo_wherever_it_lies(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 256, (*rng.integers(1, 60, 2), 3), np.uint8)
    left, top, side = *rng.integers(-30, 50, 2), int(rng.integers(1, 70))
    padded = np.pad(pixels, ((200, 200), (200, 200), (0, 0)), constant_values=128)[200 + top :, 200 + left :]
    assert (close_up(Photo(pixels), (left, top, side), side) == padded[:side, :side]).all()


def test_more_faces_than_a_jpeg_has_rows_for_still_get_a_sheet(tmp_path):
    write_previews(tmp_path, "a", {"before": Photo(np.zeros((300, 300, 3), np.uint8))}, [[0, 0, 200, 200]] * 400)
    height, width, _ = read_pixels(tmp_path / "closeups/a.jpg").shape
    assert height == 400 * width
