"""Naming trained runs, and choosing the method that opens each."""

import json
from pathlib import Path

import pytest
import yaml

from unmask.cli.compose import compose_config, compose_jobs
from unmask.cli.rows import method_rows
from unmask.errors import UnmaskError
from unmask.io.stored import SHIPPED
from unmask.io.trained import method_of, name_runs, training_minutes


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(folder, architecture="Generator", **files):
    Path(folder, "model").mkdir(parents=True)
    Path(folder, "model/model.safetensors").touch()
    Path(folder, "model/config.json").write_text(json.dumps({"format": 1, "architecture": architecture}))
    for name, settings in files.items():
        Path(folder, f"{name}.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return Path(folder)


def test_a_sweep_is_named_by_what_differs_and_two_alike_by_their_folders_too():
    for sweep in "ab":
        for number in range(11):
            run(f"{sweep}/{number}", overrides={"experiment": "gan", "seed": number, "widths": [number // 10, 2]})
    assert list(name_runs([Path("a")]).items())[9:] == [
        ("seed=9, widths=[0,2]", Path("a/9")),
        ("seed=10, widths=[1,2]", Path("a/10")),
    ]
    assert list(name_runs([Path("a"), Path("b")]))[10:12] == ["a: seed=10, widths=[1,2]", "b: seed=0, widths=[0,2]"]


def test_a_sweep_that_kept_no_overrides_is_named_by_its_configs_or_its_numbers():
    for number in range(2):
        run(f"old/{number}", config={"output": f"old/{number}", "trainer": {"lr": 0.1**number, "steps": 4}})
        run(f"same/{number}")
    assert list(name_runs([Path("old"), Path("same")])) == ["trainer.lr=1.0", "trainer.lr=0.1", "same/0", "same/1"]
    Path("old/2").mkdir()
    with pytest.raises(UnmaskError, match="2 has no model"):
        name_runs([Path("old")])


def test_each_kind_of_model_has_its_method():
    coarse = run("a", config={"task": {"refine_every": None}})
    assert method_of(coarse) == method_of(coarse / "model") == ("coarse", "weights")
    assert method_of(run("b", "OwnNetwork")) == ("own", "weights")
    assert [method_of(SHIPPED / name) for name in ("gan", "detail", "prior")] == [
        ("gan", "weights"),
        ("gan", "detail_weights"),
        ("diffusion", "weights"),
    ]


def test_a_method_keeps_its_name_beside_a_folder_of_that_name():
    run("gan"), run("other/gan")
    rows = method_rows(compose_config("report", ["methods=[gan,other/gan]"]))
    assert {name: row.config.method.weights for name, row in rows.items()} == {
        "gan": None,
        "other/gan": str(Path("other/gan").absolute()),
    }
    assert method_rows(compose_config("report", ["methods=./gan"]))["gan"].run == Path("gan")
    assert [job.cfg.methods for job in compose_jobs("report", ["methods=[a,b],[c]"], True)] == [["a", "b"], ["c"]]


def test_training_time_is_the_last_whole_line_that_gives_it():
    (run("a") / "metrics.jsonl").write_text('{"minutes": 1}\n{"minutes": 2.5}\n{"val/error": 1}\n{"minutes": 3')
    assert (training_minutes(Path("a")), training_minutes(Path("a/model"))) == (2.5, None)
