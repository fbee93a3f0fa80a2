import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from torch import nn

from unmask.cli import main
from unmask.evaluation.verification import verdict
from unmask.io.images import encode_png, read_pixels, write_png
from unmask.pipeline import Unmasker
from unmask.recognition import recognizers
from unmask.recognition.gain import Gain
from unmask.recognition.people import People, _all_pairs
from unmask.recognition.protocols import Sides, fused, score_protocol
from unmask.reports import plots
from unmask.reports.gain_answer import headline, reasons
from unmask.training.tasks.recognition import network


@pytest.fixture(autouse=True)
def people(tmp_path, monkeypatch, faces):
    monkeypatch.chdir(tmp_path)
    for name, (pixels, _) in zip(("=a", "<b>"), faces, strict=True):
        for number in range(3):
            write_png(Path(f"set/{name}/{number}.png"), pixels[5 * number :, :: -1 if number else 1].copy())


COMMAND = ["gain", "data.root=set", "cache_dir=cache", "overwrite=true"]


def gain(*arguments, status=0):
    assert main([*COMMAND, "output=out", *arguments]) == status
    return json.loads(Path("out/report.json").read_text())


def test_drawn_masks_give_every_row_and_a_second_run_only_the_new_work(monkeypatch):
    first = gain("methods=[gan]")
    rows = ["bare", "masked", "discarded", "gan", "gan + masked", "EUM", "flat fill"]
    assert list(first["methods"])[:7] == rows and list(first["protocols"]) == ["masked_probe", "both_masked"]
    assert first["methods"]["bare"]["eer"]["mean"] == 0 and first["methods"]["gan"]["gain"]["verdict"] == "cannot tell"
    assert "<b>/" not in Path("out/report.html").read_text() and ",'=a/0," in Path("out/per_image.csv").read_text()

    done, unmask = [], Unmasker.unmask
    monkeypatch.setattr(Unmasker, "unmask", lambda self, requests: done.extend(requests) or unmask(self, requests))
    second = gain("methods=[gan,identity]")
    assert len(done) == 6 + 3  # the new method's photos, and each method's test portrait
    assert second["trained_against"] == ["identity", "identity + masked"]
    assert "trained against dlib" in Path("out/report.md").read_text()
    assert all(second["methods"][row] == first["methods"][row] for row in rows)
    done.clear()
    gain("methods=[]", "seed=1")
    assert len(done) == 6 + 1


def test_embeddings_stay_in_the_run_and_are_its_owners_alone(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(Path("home").resolve()))
    assert main(["gain", "data.root=set", "methods=[]", "output=out"]) == 0
    (cache,) = Path().rglob("*.sqlite")
    assert cache.parent == Path("out") and cache.stat().st_mode & 0o077 == 0
    gain("methods=[]")
    assert not cache.exists()


def test_real_masks_are_used_as_they_are_and_bad_photos_count_as_errors(masked):
    for name, drawn in zip(("=a", "<b>"), masked, strict=True):
        write_png(Path(f"set/{name}/3.png"), drawn.pixels)
    report = gain("methods=[]")
    protocol = report["protocols"]["masked_probe"]
    assert (protocol["genuine"], protocol["impostors"], list(report["protocols"])) == (6, 6, ["masked_probe"])
    Path("set/=a/0.png").write_text("no picture")
    report = gain("methods=[]", status=1)
    assert list(report["problems"]) == ["=a/0"] and report["methods"]["masked"]["missed_pairs"]["mean"] == 2


def test_a_users_own_function_is_a_recogniser(monkeypatch):
    Path("my_model.py").write_text(
        "def embed(chips):\n    return chips[:, :50:5, ::8].reshape(len(chips), -1) - 128.0\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    report = gain("methods=[identity]", "recognizer=python", "recognizer.function=my_model.embed", "classical=true")
    assert report["trained_against"] == [] and "EUM" not in report["methods"] and report["classical"]["tested"] == 2
    assert report["methods"]["bare"]["auc"]["mean"] > 0.8


def test_two_processes_give_the_figures_of_one(two_processes):
    for name in ("=a", "<b>"):
        for number in (3, 4):
            write_png(Path(f"set/{name}/{number}.png"), read_pixels(f"set/{name}/0.png")[:, 4 * number :].copy())
    two_processes("-m", "unmask", *COMMAND, "methods=[]", "output=two", "cache_dir=other", cwd=Path.cwd())
    assert json.loads(Path("two/report.json").read_text())["protocols"] == gain("methods=[]")["protocols"]


def test_shuffled_identities_give_chance_and_cannot_tell():
    rng, person, everyone = np.random.default_rng(0), np.arange(120) // 4, np.ones(120, bool)
    bare, masked, filled = rng.normal(size=(30, 16))[person] * [[[1]]] + rng.normal(size=(3, 120, 16)) * [
        [[0.3]],
        [[1.5]],
        [[0.7]],
    ]
    sides = {row: Sides(bare, x, bare) for row, x in {"bare": bare, "masked": masked, "filled": filled}.items()}
    people = People([str(n) for n in range(120)], [], person, _all_pairs(person, 0), None)
    assert verdict(score_protocol(people, sides, everyone, everyone, False, {}).gains["filled"]) == "helps"
    shuffled = rng.permutation(person)
    people = replace(people, person=shuffled, pairs=_all_pairs(shuffled, 0))
    protocol = score_protocol(people, sides, everyone, everyone, False, {})
    assert verdict(protocol.gains["filled"]) == "cannot tell"
    assert all(row.figures["auc"] == pytest.approx(0.5, abs=0.06) for row in protocol.rows.values())


def test_trained_recognisers_and_hariri_are_rows_with_their_own_references(monkeypatch, capsys):
    network(recognizers.dlib("cpu")).save_pretrained("same")
    network(recognizers.scratch("edgenext_xx_small", 8, 112, "cpu")).save_pretrained("masked")
    monkeypatch.setattr("unmask.cli.gain.imagenet_trunk", lambda: nn.AvgPool2d(8))
    report = gain("methods=[identity]", "robust={same:same,new:masked}", "hariri=true", "pasted=true")
    rivals = [row for row, kind in report["kinds"].items() if kind == "recogniser"]
    assert rivals == ["same", "same after identity", "new", "new after identity", "Hariri"]
    for rival, row in (("same", "masked"), ("same after identity", "identity")):  # an untrained copy of the judge
        assert all(report["methods"][rival][key] == report["methods"][row][key] for key in ("auc", "eer", "map"))
    assert report["trained_against"][2:] == ["same after identity"] and "pasted" in report["conventions"]["Masks"]
    assert "new: started from scratch" in capsys.readouterr().err
    assert main([*COMMAND, "robust={discarded:same}"]) == 2 and "named discarded" in capsys.readouterr().err


def test_the_chips_of_a_bin_file_are_scored_as_they_are(faces, monkeypatch):
    Path("spy.py").write_text("seen = []\ndef embed(x):\n    seen.extend(x)\n    return x[:, 30, :, 0] - 128.0\n")
    monkeypatch.syspath_prepend(Path.cwd())
    recognizer = recognizers.Recognizer("spy.embed", "spy")
    a, b = (recognizer.chip(*face) for face in faces)
    pictures = [*(encode_png(x.copy()) for x in (a, a[:, ::-1], a, b, b)), b"no picture"]
    Path("set.bin").write_bytes(pickle.dumps((pictures, [True, False, True])))
    report = gain("data.root=set.bin", "methods=[]", "recognizer=python", "recognizer.function=spy.embed", status=1)
    assert any((chip == b).all() for chip in __import__("spy").seen) and list(report["problems"]) == ["5"]
    assert report["protocols"]["masked_probe"]["genuine"] == 2 and report["methods"]["bare"]["rank_1"]["mean"] is None


def answer(count, flattered=(), **noises):
    rng, person, everyone = np.random.default_rng(0), np.arange(4 * count) // 4, np.ones(4 * count, bool)
    faces = rng.normal(size=(count, 16))[person]
    noises = {"bare": 0.2, "masked": 1.2} | noises
    rows = {row: faces + noise * rng.normal(size=faces.shape) for row, noise in noises.items()}
    sides = {row: Sides(rows["bare"], fused(x, x), rows["bare"]) for row, x in rows.items()}
    people = People([*map(str, person)], [], person, _all_pairs(person, 0), None)
    protocols = {"masked_probe": score_protocol(people, sides, everyone, everyone, False, {})}
    kinds = dict.fromkeys(rows, "method") | {"bare": "baseline", "masked": "baseline", "plain": "control"}
    found = Gain(people, "judge", "", protocols, kinds, {}, {}, flattered, {}, {}, None)
    return headline(found), dict(reasons(found))


def test_the_answer_follows_the_figures():
    title, why = answer(30, good=0.5, bad=4, plain=0.3)
    assert title.startswith("good helps") and "Hurts: bad" in why["Methods"] and "Helps: plain" in why["Controls"]
    assert "plain" in why["Against the controls"] and "would take about" in why["Enough people?"]
    assert answer(120, good=0.5, plain=4)[1]["Enough people?"].startswith("Yes")
    assert answer(20, bad=4, plain=0.3)[0].startswith("Nothing here")  # a control is no method
    assert "no fair test" in answer(20, ["good"], good=0.5, plain=4)[0]
    title, why = answer(5, good=0.5, plain=4)
    assert "too few people" in title and why["Enough people?"].startswith("No. 5 people")


def test_a_row_with_no_errors_is_drawn_inside_its_own_panel(monkeypatch):
    monkeypatch.setattr(plots, "_svg", lambda figure, *_: figure)
    perfect, usual = (np.array([0, 0, 1]), np.array([1, 0, 0])), (np.array([0, 0.01, 1]), np.array([1, 0.1, 0]))
    figure = plots.curve_panels({"a": perfect, "b": usual}, {"a": "C0", "b": "C1"}, {"masked": usual}, ("", ""), True)
    axes = figure.axes[0]
    places = (axes.transData - axes.transAxes).transform(axes.lines[-1].get_xydata())
    assert len(figure.axes) == 2 and ((places > 0) & (places < 1)).all()
