"""`unmask synth` under the user's control: mixes, colours and templates, and resuming with them."""

import json
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

from data_synth import STYLES, WEARS
from data_synth.landmarks import CHIN, EYES, NOSE_TIP, UPPER_LIP
from unmask import UnmaskError
from unmask.cli import main
from unmask.cli.compose import compose_config
from unmask.cli.synth import build_wardrobe
from unmask.io.images import Photo, read_mask, read_pixels, write_png
from unmask.io.results import read_records
from unmask.jobs import wardrobe
from unmask.jobs.wardrobe import Wardrobe

RED, GREEN, BLUE = (220, 0, 0), (0, 220, 0), (0, 0, 220)
POINTS = "mask_a: 60, 60\nmask_b: 200, 20\nmask_c: 340, 60\nmask_d: 60, 160\nmask_e: 200, 240\nmask_f: 340, 160\n"


def cut_out(path, left, right):
    """A mask with a colour for each half, thin loops, and white under its transparent pixels."""
    alpha = np.zeros((260, 400), np.uint8)
    cv2.fillPoly(alpha, [np.array([(60, 50), (200, 20), (340, 50), (340, 170), (200, 240), (60, 170)])], 255)
    cv2.ellipse(alpha, (200, 100), (195, 60), 0, 0, 360, 255, 4)
    pixels = np.where((np.arange(400) < 200)[:, None], left, right) * np.ones((260, 1, 1))
    write_png(Path(path), Photo(np.where(alpha[..., None], pixels, 255).astype(np.uint8), alpha))


def at(picture, point):
    return picture[round(point[1]), round(point[0])]


def synth(*arguments):
    return main(["synth", "input=in", "output=out", *arguments])


def typed(*arguments):
    return build_wardrobe(compose_config("synth", arguments))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, faces):
    monkeypatch.chdir(tmp_path)
    for number, (pixels, _) in enumerate(faces):
        write_png(Path(f"in/{number}.png"), pixels)
    cut_out("masks/templates/own.png", RED, GREEN)


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("style=[cup,cloth]", {"cup": 0.5, "cloth": 0.5}),
        ("style={cup:0.7,cloth:0.3}", {"cup": 0.7, "cloth": 0.3}),
        ("style={cup: 1, fold: 3, cloth: 0}", {"cup": 0.25, "fold": 0.75}),
        ("wear=[chin,chin,proper]", {"chin": 2 / 3, "proper": 1 / 3}),
    ],
)
def test_a_mix_is_drawn_in_its_proportions(monkeypatch, argument, expected):
    monkeypatch.setattr(wardrobe, "draw_mask", lambda *given: given[3 if argument.startswith("style") else 4])
    chosen, rng = typed(argument), np.random.default_rng(0)
    counts = Counter(chosen.draw(None, None, rng) for _ in range(4000))
    assert {name: count / 4000 for name, count in counts.items()} == pytest.approx(expected, abs=0.025)


def test_the_order_of_a_mix_does_not_matter(faces):
    one, other = typed("style={cup:1,fold:2}"), typed("style={fold:2,cup:1}")
    for seed in range(4):
        assert len({x.draw(*faces[0], np.random.default_rng(seed)).style for x in (one, other)}) == 1


@pytest.mark.parametrize("text", ["#0473e2", "'#0473E2'", "0473e2", "[4,115,226]", "4, 115, 226", "rgb(4,115,226)"])
def test_a_colour_is_read_as_people_type_it(text):
    assert typed(f"color={text}").colours == [(4, 115, 226)]


def test_colours_have_names_and_come_in_lists():
    assert typed("color=[Navy,light blue,#fff,000000]").colours == [(0, 0, 128), (173, 216, 230), (255,) * 3, (0,) * 3]


@pytest.mark.parametrize("style", [*STYLES, "own"])
def test_a_colour_dyes_the_mask_and_leaves_its_shape(faces, style):
    cut_out("own.png", (15, 15, 15), (25, 25, 25))
    template = "own.png" if style == "own" else None
    for seed in range(3):
        plain, blue = (
            Wardrobe.of(style, "proper", color, template).draw(*faces[0], np.random.default_rng(seed))
            for color in (None, "#2050e0")
        )
        middle = np.median(blue.pixels[blue.solid], 0)
        assert (plain.hole == blue.hole).all() and middle / middle[2] == pytest.approx((0.14, 0.36, 1), abs=0.2)


@pytest.mark.parametrize("wear", WEARS)
@pytest.mark.parametrize("source", ["masks/templates/own.png", "masks/templates", "masks/masks.cfg", "masks"])
def test_a_template_is_worn_the_right_way_round_and_its_mask_is_exact(faces, source, wear):
    Path("masks/masks.cfg").write_text(f"[own]\ntemplate:   masks/templates/own.png\n{POINTS}\n;[old]\n[empty]\n")
    for pixels, landmarks in faces:
        drawn = typed(f"template={source}", f"wear={wear}").draw(pixels, landmarks, np.random.default_rng(0))
        assert drawn.style == "own" and (drawn.pixels[~drawn.hole] == pixels[~drawn.hole]).all()
        covered = [at(drawn.solid, landmarks[index]) for index in (NOSE_TIP, UPPER_LIP, CHIN)]
        assert covered == [wear == "proper", wear != "chin", True]
        assert not any(at(drawn.solid, eye) for eye in landmarks[EYES])
        if wear == "proper":
            assert [at(drawn.pixels, landmarks[corner]).argmax() for corner in (48, 54)] == [0, 1]
            assert drawn.pixels[drawn.solid][:, 2].max() <= pixels[..., 2][drawn.solid].max()  # no white fringe


def test_a_turned_head_gets_the_side_view_that_lies_beside_the_picture(faces):
    cut_out("masks/templates/own_left.png", BLUE, BLUE)
    chosen, (pixels, landmarks) = typed("template=masks/templates/own.png", "wear=proper"), faces[0]
    for shift, is_blue in ((-25, True), (0, False), (25, False)):
        points = landmarks + np.outer(np.arange(68) >= 17, (shift, 0))
        assert (at(chosen.draw(pixels, points, np.random.default_rng(0)).pixels, points[57]).argmax() == 2) == is_blue


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["style=[cup,paper]"], "one of surgical, cup, fold, cloth, gaiter, not paper"),
        (["style=[]"], "nothing to choose"),
        (["style={cup:0}"], "nothing to choose"),
        (["style={cup:-1,fold:2}"], "weight of cup"),
        (["style={cup:most}"], "weight of cup"),
        (["wear={chin:nan}"], "weight of chin"),
        (["color=bleu"], "not bleu"),
        (["color=[300,0,0]"], "from 0 to 255"),
        (["color=[0.1,0.5,0.9]"], "from 0 to 255"),
        (["color=#11223344"], "color= takes"),
        (["template=nowhere.png"], "no file or folder nowhere.png"),
        (["template=in/0.png"], "no transparent background"),
        (["template=masks", "style=cup"], "names none of the templates"),
        (["template=side_left.png"], "no side for the front"),
        (["template=[masks/templates,own.png]"], "two templates are named own"),
        (["template=clear.png"], "shows no mask"),
    ],
)
def test_a_bad_choice_is_refused_by_name(arguments, words):
    cut_out("side_left.png", RED, RED), cut_out("own.png", RED, RED)
    write_png(Path("clear.png"), Photo(np.zeros((40, 40, 3), np.uint8), np.zeros((40, 40), np.uint8)))
    with pytest.raises(UnmaskError, match=words):
        typed(*arguments)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("template: own.png", "cannot read"),
        ("[empty]", "names no template"),
        ("[a]\ntemplate: templates/own.png", "has no mask_a"),
        (f"[a]\ntemplate: lost.png\n{POINTS}", "names lost.png"),
        (f"[a]\ntemplate: templates/own.png\n{POINTS.replace('60, 60', '60')}", "two numbers"),
        (f"[a]\ntemplate: templates/own.png\n{POINTS.replace('60, 60', '600, 60')}", "from left to right"),
    ],
)
def test_a_bad_masks_cfg_is_refused_by_name(text, words):
    Path("masks/masks.cfg").write_text(text)
    with pytest.raises(UnmaskError, match=words):
        typed("template=masks")


def test_the_command_takes_them_all_and_will_not_resume_with_another_picture(capsys):
    arguments = ["template=masks/templates", "style={own:1,cup:0}", "color=#0473e2"]
    assert synth(*arguments) == 0
    assert [x["faces"][0]["style"] for x in read_records(Path("out/results.jsonl"))] == ["own", "own"]
    clean, masked, mask = read_pixels("out/clean/0.png"), read_pixels("out/masked/0.png"), read_mask("out/masks/0.png")
    assert (clean[~mask] == masked[~mask]).all() and np.median(masked[mask], 0).argmax() == 2
    assert synth(*arguments, "resume=true") == 0
    cut_out("masks/templates/own.png", BLUE, BLUE)
    assert synth(*arguments, "resume=true") == 2 and "checksum of the templates" in capsys.readouterr().err


@pytest.mark.parametrize("finished", [1, 2])
def test_pairs_of_an_earlier_release_never_stand_beside_new_ones(capsys, finished):
    assert synth() == 0
    today, records = read_pixels("out/masked/0.png"), list(read_records(Path("out/results.jsonl")))
    old = [{key: x[key] for key in ("input", "name", "status", "faces")} for x in records[:finished]]
    Path("out/results.jsonl").write_text("".join(json.dumps(x) + "\n" for x in old))
    settings = json.loads(Path("out/run.json").read_text())
    Path("out/run.json").write_text(json.dumps({k: v for k, v in settings.items() if k not in ("color", "template")}))
    write_png(Path("out/masked/0.png"), 255 - today)
    assert synth("resume=true") == 0
    is_whole = finished == len(records)  # a finished set stays as it is
    assert ("earlier release" in capsys.readouterr().err) != is_whole
    assert (read_pixels("out/masked/0.png") == (255 - today if is_whole else today)).all()
