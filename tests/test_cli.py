import subprocess
import sys
import types
from pathlib import Path

import pytest
from hydra.utils import instantiate
from omegaconf import OmegaConf

from unmask import cli
from unmask.cli import compose
from unmask.errors import UnmaskError

AWKWARD = ["café", "photo (1).jpg", "Bob's", "2024_01_15", "2024.10", "true", "null", "${x}", r"a\${x}", "[a]"]
AWKWARD += ["Smith, John", "a=b", "写真", " padded ", "~draft"]


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A command that records its configs, run in an empty folder."""
    conf = tmp_path / "conf"
    (conf / "method").mkdir(parents=True)
    (conf / "method/one.yaml").write_text("name: one\n")
    (conf / "toy.yaml").write_text(
        "defaults: [_self_, {method: one}]\ninput: ???\noutput: null\npred: null\nseed: 0\noverwrite: false\n"
        "data: {root: null}\nloss: {landmarks: 1.0}\n"
    )
    module = types.SimpleNamespace(seen=[])
    module.run = lambda cfg: module.seen.append(OmegaConf.to_container(cfg, resolve=True))
    monkeypatch.setitem(sys.modules, "unmask.cli.toy", module)
    monkeypatch.setitem(cli.COMMANDS, "toy", "a toy")
    monkeypatch.setattr(cli, "CONFIG_DIR", conf)
    monkeypatch.setattr(compose, "CONFIG_DIR", conf)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return module


@pytest.mark.parametrize("name", AWKWARD)
def test_paths_are_literal(toy, name):
    Path(name).mkdir()
    assert cli.main(["toy", "-m", f"input={name}", f"data.root={name}", f"pred={name}"]) == 0
    assert cli.main(["toy", f"input={name}", f"output={name}"]) == 0
    swept, single = toy.seen
    assert swept["input"] == swept["data"]["root"] == swept["pred"] == single["output"] == name


@pytest.mark.parametrize("text", ["[2024.10,Smith, John]", "2024.10,Smith, John", "[2024.10, 'Smith, John']"])
def test_each_part_of_a_list_is_literal(toy, text):
    Path("Smith, John").mkdir()
    cli.main(["toy", "input=x", f"pred={text}"])
    assert toy.seen[0]["pred"] == ["2024.10", "Smith, John"]


def test_home_is_expanded_and_a_number_under_a_path_name_stays_one(toy):
    cli.main(["toy", "input=~/pics", "loss.landmarks=0.5"])
    assert toy.seen[0]["input"] == str(Path.home() / "pics")
    assert toy.seen[0]["loss"]["landmarks"] == 0.5


def test_each_job_of_a_sweep_has_its_own_output(toy):
    cli.main(["toy", "input=café,b", "--multirun", "seed=range(1,3)", "output=x, y"])
    assert [(job["input"], job["seed"]) for job in toy.seen] == [("café", 1), ("café", 2), ("b", 1), ("b", 2)]
    assert [Path(job["output"]) for job in toy.seen] == [Path("x, y", n) for n in "0123"]


def test_default_outputs_differ_and_nothing_else_is_left(toy):
    cli.main(["toy", "input=x"])
    assert list(Path().iterdir()) == []
    toy.run = lambda cfg: Path(cfg.output, "result").touch()
    cli.main(["toy", "input=x"]), cli.main(["toy", "input=x"])
    assert len(list(Path().glob("outputs/toy-*/result"))) == 2


def test_config_dir_adds_choices(toy):
    Path("Bob's (é), x/method").mkdir(parents=True)
    Path("Bob's (é), x/method/mine.yaml").write_text("name: mine\n")
    cli.main(["toy", "--config-dir", "Bob's (é), x", "input=x", "method=mine"])
    assert toy.seen[0]["method"] == {"name": "mine"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "input= must be given"),
        (["input="], "needs a path"),
        (["input=x", "sede=1"], "no key 'sede'"),
        (["input=x", "date.root=y"], "no key 'date.root'"),
        (["input=x", "+color=blue"], "no key 'color'"),
        (["input=x", "++data.roots=y"], "no key 'data.roots'"),
        (["input=x", "+method@other=one"], "no key 'other'"),
        (["input=x", "hydra.run.dir=y"], "no key 'hydra.run.dir'"),
        (["input=x", "~seed"], "cannot be deleted"),
        (["input=x", "seed=[1,2]"], "takes a number"),
        (["input=x", "method=two"], "choose from one"),
        (["input=x", "seed=1,2"], "--multirun"),
        (["input=.,.."], "takes one path"),
        (["input=x", "seed=abc"], "takes a number"),
        (["input=x", "overwrite=no"], "true or false"),
        (["input=x", "seed=(("], "cannot read seed=(("),
        (["input=my", "photo.jpg"], "not key=value"),
        (["input=x", "--config-dir", "absent"], "no config folder"),
    ],
)
def test_a_mistake_is_one_line(toy, capsys, arguments, words):
    assert cli.main(["toy", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line


@pytest.mark.parametrize(
    ("command", "arguments", "words"),
    [
        ("report", ["+method.weights=nowhere"], "no key 'method'"),
        ("report", ["+method=gan"], "no key 'method'"),
        ("report", ["pred=x", "seed=1"], "only with faces="),
        ("sample", ["masks=x", "grow=0.1"], "only without masks="),
        ("synth", ["detector=yunet", "smallest_face=40"], "only by a detector"),
        ("detect", ["segmenter_weights=x"], "detector=yunet"),
        ("label", ["held_out=0.5"], "only with scenes_root="),
        ("train", ["+trainer.epochs=3"], "no key 'trainer.epochs'"),
    ],
)
def test_a_key_that_nothing_reads_is_refused(command, arguments, words):
    with pytest.raises(UnmaskError, match=words):
        compose.compose_config(command, arguments)


def test_a_key_may_be_added_where_something_reads_it():
    assert compose.compose_config("sample", ["+smallest_face=40"]).detector.smallest_face == 40
    assert compose.compose_config("sample", ["+method.refine=false"]).method.refine is False


@pytest.mark.parametrize(
    ("command", "key", "takes_list"), [("synth", "wear", False), ("report", "metrics", True), ("gain", "by", True)]
)
def test_a_list_is_advised_only_where_one_is_taken(command, key, takes_list):
    with pytest.raises(UnmaskError, match="--multirun") as refusal:
        compose.compose_config(command, [f"{key}=a,b"])
    assert (f"{key}=[a,b]" in str(refusal.value)) == takes_list


def throw(error):
    raise error


@pytest.mark.parametrize(
    ("run", "status", "line"),
    [
        (lambda cfg: throw(UnmaskError("no faces")), 2, "no faces"),
        (lambda cfg: throw(OSError(28, "No space left on device", "a.png")), 2, "No space left on device: a.png"),
        (lambda cfg: throw(KeyboardInterrupt()), 130, "interrupted"),
        (
            lambda cfg: instantiate({"_target_": "unmask.io.files.find_images", "root": "absent"}),
            2,
            "there is no file or folder absent",
        ),
    ],
)
def test_errors_while_running(toy, capsys, run, status, line):
    toy.run = run
    assert cli.main(["toy", "input=x"]) == status
    assert capsys.readouterr().err == f"unmask toy: {line}\n"


def test_a_bug_keeps_its_traceback_and_a_status_is_passed_on(toy):
    toy.run = lambda cfg: 1 // cfg.seed
    assert cli.main(["toy", "input=x", "seed=1"]) == 1
    with pytest.raises(ZeroDivisionError):
        cli.main(["toy", "input=x"])


def test_help_loads_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "unmask", "report", "--help"], capture_output=True, text=True
    )
    assert "truth:" in result.stdout
    assert not {"torch", "cv2", "hydra"} & {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
