import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from unmask.cli import main
from unmask.evaluation.verification import verdict
from unmask.io.images import read_pixels, write_png
from unmask.pipeline import Unmasker
from unmask.recognition.people import People, _all_pairs
from unmask.recognition.protocols import score_protocol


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
    rows = ["bare", "masked", "flat fill", "discarded", "gan", "EUM"]
    assert list(first["methods"])[:6] == rows and list(first["protocols"]) == ["masked_probe", "both_masked"]
    assert first["methods"]["bare"]["eer"]["mean"] == 0 and first["methods"]["gan"]["gain"]["verdict"] == "cannot tell"
    assert "<b>/" not in Path("out/report.html").read_text() and ",'=a/0," in Path("out/per_image.csv").read_text()

    done, unmask = [], Unmasker.unmask
    monkeypatch.setattr(Unmasker, "unmask", lambda self, requests: done.extend(requests) or unmask(self, requests))
    second = gain("methods=[gan,identity]")
    assert len(done) == 6 + 3  # the new method's photos, and each method's test portrait
    assert second["trained_against"] == ["identity"] and "trained against dlib" in Path("out/report.md").read_text()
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
    sides = {"bare": (bare, bare), "masked": (bare, masked), "filled": (bare, filled)}
    people = People([str(n) for n in range(120)], [], person, _all_pairs(person, 0), None)
    assert verdict(score_protocol(people, sides, everyone, everyone, False, {}).gains["filled"]) == "helps"
    shuffled = rng.permutation(person)
    people = replace(people, person=shuffled, pairs=_all_pairs(shuffled, 0))
    protocol = score_protocol(people, sides, everyone, everyone, False, {})
    assert verdict(protocol.gains["filled"]) == "cannot tell"
    assert all(row.figures["auc"] == pytest.approx(0.5, abs=0.06) for row in protocol.rows.values())
