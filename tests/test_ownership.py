"""An output folder has one owner and one run."""

import json
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from filelock import FileLock

from unmask import Unmasker, UnmaskError
from unmask.cli import main
from unmask.io.files import find_images
from unmask.io.images import read_pixels, write_png
from unmask.io.ownership import changed_settings, claim, remove
from unmask.io.results import read_records
from unmask.networks.generator import Generator
from unmask.reports.writers import write_text

SAMPLE = ["sample", "input=in", "method=flat"]


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        write_png(Path(f"in/{name}.png"), wall(ord(name)))


def wall(level):
    return np.full((24, 24, 3), level, np.uint8)


def contents(folder):
    return {str(x.relative_to(folder)): x.read_bytes() for x in Path(folder).rglob("*") if x.is_file()}


def statuses(folder="out"):
    return {record["input"]: record["status"] for record in read_records(Path(folder, "results.jsonl"))}


def as_released(folder):
    """Turn an output into what 0.3.0 wrote: no record of files, no checksums, and no newer settings."""
    shutil.rmtree(folder / ".unmask")
    settings = json.loads((folder / "run.json").read_text())
    newer = ("image_format", "weights_sum")
    (folder / "run.json").write_text(json.dumps({k: v for k, v in settings.items() if k not in newer}))
    lines = [
        {key: x[key] for key in ("input", "name", "status", "faces")} for x in read_records(folder / "results.jsonl")
    ]
    (folder / "results.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def test_a_run_rewrites_and_removes_its_own_files_and_no_others():
    out = Path("out")
    write_text(out / "steps/mine.txt", "mine")
    with claim(out, "train", overwrite=True) as output:
        output.start()
        for text in "12":
            write_text(out / "steps/ours.txt", text)
        with pytest.raises(UnmaskError, match="in the way"):
            write_text(out / "steps/mine.txt", "ours")
        remove(out / "steps/mine.txt"), remove(out / "steps/ours.txt")
    write_text(out / "steps/ours.txt", "mine now")
    with claim(out, "train", overwrite=True) as output:
        output.start()
    assert contents("out/steps") == {"mine.txt": b"mine", "ours.txt": b"mine now"}


@pytest.mark.parametrize("released", [False, True])
def test_overwriting_leaves_nothing_of_the_earlier_run_and_everything_else(released):
    assert main([*SAMPLE, "output=out"]) == 0
    if released:
        as_released(Path("out"))
    mine = dict.fromkeys(["notes.txt", "images/mine.png", ".partial-thesis.tex", "masks/.partial-1.png"], b"mine")
    for name, content in mine.items():
        Path("out", name).write_bytes(content)
    Path("in/b.png").unlink()
    assert main([*SAMPLE, "output=out", "overwrite=true"]) == main([*SAMPLE, "output=new"]) == 0
    assert contents("out") == contents("new") | mine


@pytest.mark.parametrize(
    "arguments",
    [
        ["sample", "input=absent"],
        ["sample", "input=in", "segmenter_weights=absent"],
        ["sample", "input=in", "masks=absent"],
        ["synth", "input=in"],
        ["fit_niqe", "data.root=in"],
    ],
)
def test_a_run_that_cannot_start_or_is_another_commands_leaves_the_earlier_one_whole(arguments):
    main([*SAMPLE, "output=out"])
    before = contents("out")
    assert main([*arguments, "output=out", "overwrite=true"]) == 2 and contents("out") == before


def test_a_method_that_fails_at_once_leaves_the_earlier_run_whole(monkeypatch):
    main([*SAMPLE, "output=out"])
    before = contents("out")
    monkeypatch.setattr(Unmasker, "unmask", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        main([*SAMPLE, "output=out", "overwrite=true"])
    assert contents("out") == before


@pytest.mark.parametrize("name", ["run.json", "results.jsonl", "index.html"])
@pytest.mark.parametrize("switch", ["overwrite=true", "resume=true"])
def test_someone_elses_file_of_the_same_name_is_refused(name, switch, capsys):
    write_text(Path("out", name), "{}")
    assert main([*SAMPLE, "output=out", switch]) == 2 and contents("out") == {name: b"{}"}
    assert f"{name} is in the way" in capsys.readouterr().err


def test_photos_in_the_output_are_inputs_like_any_other():
    write_png(Path("in/trip/images/a.png"), wall(1)), write_png(Path("in/trip/d.png"), wall(2))
    for _ in range(2):
        assert main([*SAMPLE, "output=in/trip", "overwrite=true"]) == 1
        assert (read_pixels("in/trip/images/a.png") == 1).all()
        done = ["b.png", "c.png", "trip/d.png", "trip/images/a.png"]
        assert statuses("in/trip") == {"a.png": "failed"} | dict.fromkeys(done, "no_face")


def test_earlier_outputs_are_never_inputs():
    main(["sample", "input=.", "method=flat", "output=old"])
    as_released(Path("old"))
    for _ in range(2):
        main(["sample", "input=.", "method=flat"])
    assert [len(statuses(folder)) for folder in Path("outputs").iterdir()] == [3, 3]
    assert list(find_images(Path("old/images"))) == ["in/a", "in/b", "in/c"]


@pytest.mark.parametrize("released", [False, True])
def test_resuming_does_a_changed_photo_again_and_drops_one_that_is_gone(released):
    main([*SAMPLE, "output=out"])
    if released:
        as_released(Path("out"))
    kept = Path("out/images/a.png").stat().st_mtime_ns
    write_png(Path("in/b.png"), wall(7)), Path("in/c.png").unlink()
    later = Path("out/run.json").stat().st_mtime + 2  # past any file system's resolution
    os.utime("in/b.png", (later, later))
    assert main([*SAMPLE, "output=out", "resume=true"]) == 0 and list(statuses()) == ["a.png", "b.png"]
    assert (read_pixels("out/images/b.png") == 7).all() and not list(Path("out").rglob("c.*"))
    assert Path("out/images/a.png").stat().st_mtime_ns == kept


def test_resuming_refuses_weights_that_have_changed_in_place(capsys):
    command, statuses = ["sample", "input=in", "method.weights=model", "output=out", "resume=true"], []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        Generator(64, (16, 16, 16), (16, 16)).save_pretrained("model", overwrite=True)
        statuses.append(main(command))
    assert statuses == [0, 0, 2] and "weights_sum was" in capsys.readouterr().err


def test_resuming_notices_a_changed_mask():
    for name in "abc":
        write_png(Path(f"masks/{name}.png"), np.zeros((24, 24), bool))
    main([*SAMPLE, "masks=masks", "output=out"])
    write_png(Path("masks/b.png"), np.pad(np.ones((8, 8), bool), 8))
    assert main([*SAMPLE, "masks=masks", "output=out", "resume=true"]) == 0
    assert list(statuses().values()) == ["no_face", "ok", "no_face"]


def test_a_killed_run_of_the_release_resumes():
    main([*SAMPLE, "output=out"])
    as_released(Path("out"))
    Path("out/.results-0.jsonl").write_text(Path("out/results.jsonl").read_text().splitlines(keepends=True)[0])
    Path("out/results.jsonl").unlink(), Path("out/index.html").unlink()
    Path("out/masks/c.png").rename(f"out/masks/.partial-{'0' * 32}.png")
    assert main([*SAMPLE, "output=out", "resume=true", "format=same"]) == 2
    assert main([*SAMPLE, "output=out", "resume=true"]) == 0 and len(statuses()) == 3
    assert set(contents("out/masks")) == {"a.png", "b.png", "c.png"}


@pytest.mark.parametrize(
    ("method", "former"),
    [
        ("diffusion", {"steps": 7, "eta": 1, "draft_noise": 1.2}),
        ("repaint", {"_target_": "unmask.inpainters.diffusion.DiffusionInpainter", "doubt": None}),
    ],
)
def test_a_samplers_run_of_the_release_resumes_unless_it_had_other_settings(method, former):
    command, file = ["sample", "input=in", f"method={method}", "output=out", "resume=true"], Path("out/run.json")
    assert main(command) == 0
    as_released(Path("out"))
    settings, newer = json.loads(file.read_text()), ("sigma", "draft", "generator", "detail")
    settings["method"] = {key: x for key, x in settings["method"].items() if not key.startswith(newer)} | former
    file.write_text(json.dumps(settings | {"method": settings["method"] | {"steps": 33}}))
    assert main(command) == 2
    file.write_text(json.dumps(settings))
    assert main(command) == 0


@pytest.mark.parametrize(("method", "status"), [("ddrm-quick", 2), ("flat", 0)])
def test_the_device_may_change_only_where_it_draws_no_noise(method, status, monkeypatch, capsys):
    command = ["sample", "input=in", f"method={method}", "output=out", "tuned=false"]
    assert main([*command, "device=cpu"]) == 0
    monkeypatch.setattr("unmask.devices.pick_device", lambda _: torch.device("meta"))
    assert main([*command, "resume=true"]) == status
    assert ("device was cpu, is meta" in capsys.readouterr().err) == bool(status)


def test_a_busy_folder_is_refused_in_a_line(capsys):
    main([*SAMPLE, "output=out"])
    before = contents("out")
    with FileLock("out/.unmask/lock"):
        assert main([*SAMPLE, "output=out", "overwrite=true"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "another run is writing" in line and contents("out") == before


def test_an_impossible_name_fails_its_photo_alone():
    long = "x" * 250
    for name in (f"{long}.png", f"{long}.jpg", "d.jpg", "d.png/e.png"):
        write_png(Path("in", name), wall(1))
    assert main([*SAMPLE, "output=out"]) == 1
    assert [name for name, status in statuses().items() if status == "failed"] == [
        "d.jpg",
        f"{long}.jpg",
        f"{long}.png",
    ]
    assert set(contents("out/images")) == {"a.png", "b.png", "c.png", "d.png/e.png"}


def test_settings_are_compared_by_meaning():
    before = {"a.lr": 1, "betas": (1, 2), "m._target_": "unmask.old.Net", "seed": 0}
    now = {"a": {"lr": 2, "new": None}, "betas": [1, 2], "m": {"_target_": "unmask.new.Net"}, "seed": 1}
    assert changed_settings(before, now, ["seed"]) == ["a.lr was 1, is 2"]


def test_label_replaces_its_own_crops_and_is_not_resumed_on_other_photos(masked, face_tree, monkeypatch, capsys):
    teacher = Mock(side_effect=lambda crops: np.ones((len(crops), 160, 160)))
    monkeypatch.setattr("unmask.cli.label.Teacher", lambda *_: teacher)
    monkeypatch.setattr("unmask.training.data.labelled_masks.snap_to_edges", lambda _, probability: probability > 0)
    command = ["label", "input=worn", "detector=own", f"data.root={face_tree}", "data.cache_dir=cache", "output=out"]
    write_png(Path("worn/a.png"), masked[0].pixels)
    assert main(command) == main([*command, "resume=true"]) == 0
    Path("worn/a.png").unlink(), write_png(Path("worn/b.png"), masked[1].pixels)
    assert main([*command, "resume=true"]) == 2 and "checksum of the input" in capsys.readouterr().err
    assert main([*command, "overwrite=true"]) == 0
    assert [path.name for path in Path("out").rglob("*.png")] == ["0-b-0.png"] * 2
