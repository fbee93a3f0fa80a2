"""Which recipe a resumed run follows, runs of 0.3.0, and whose files `train` may touch."""

import shutil
from pathlib import Path

import pytest
import torch
import yaml

from tests.conftest import SHARED
from tests.test_training import assert_same_run, command, latest, logged  # noqa: F401
from unmask.cli import main
from unmask.io.ownership import claim, flatten
from unmask.training.recipes import essentials
from unmask.training.tasks.inpainting import Inpainting

pytestmark = pytest.mark.usefixtures("command")
RESUME = ["train", "output=out", "resume=true"]


@pytest.fixture
def train(command):  # noqa: F811
    return lambda name, *more: main(command(name, *more))


def edit_checkpoint(edit):
    path = Path("out/checkpoints/step-000000002.pt")
    state = torch.load(path)
    edit(state)
    torch.save(state, path)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write_own_recipe(**task):
    recipe = {"defaults": ["coarse-smoke", "_self_"], "task": task}
    Path("own/experiment").mkdir(parents=True, exist_ok=True)
    Path("own/experiment/mine-smoke.yaml").write_text("# @package _global_\n" + yaml.safe_dump(recipe))


def test_a_run_keeps_its_recipe_when_the_files_change(train):
    write_own_recipe(variety=0.5, window=0.3)
    typed = ["task.window=0.4", "--config-dir=own"]
    assert train("mine", *typed, "output=whole") == train("mine", *typed, "output=out", "trainer.stop_after=2") == 0
    write_own_recipe(variety=0)  # another default, and no key for what was typed
    assert train("mine", *typed, "output=out", "resume=true") == 0
    assert_same_run("out", "whole")


def test_the_folder_is_all_that_resuming_needs(train):
    assert train("coarse", "output=first", "trainer.steps=1", "task.model.coarse_widths=[16,16,16]") == 0
    assert train("coarse", "output=whole", "init=first") == 0
    assert train("coarse", "output=out", "init=first", "trainer.stop_after=2", "trainer.keep=1") == 0
    shutil.rmtree("first")
    assert main(RESUME) == 0
    assert_same_run("out", "whole")
    assert list(logged("out", "minutes")) == [1, 2, 3, 4] and len(list(Path("out").glob("checkpoints/step-*"))) == 1


def test_what_is_typed_anew_is_a_change(train, capsys):
    assert train("coarse", "output=out", "trainer.stop_after=2") == 0
    for typed, message in [
        (["trainer.steps=1000"], "trainer.steps was 4, is 1000"),  # though that is the default
        (["experiment=coarse-smoke", "task.model.size=64"], "examples.size was 128, is 64"),
        (["experiment=coarse-smoke", "task.wieghts=1"], "wieghts"),
        (["trainer.muon=false", "allow_changes=true"], "does not fit"),
        (["trainer.rate=1"], "no key 'trainer.rate'"),
    ]:
        assert main([*RESUME, *typed]) == 2 and message in capsys.readouterr().err
    assert train("segmenter", "output=out", "resume=true") == 2 and "task._target_ was" in capsys.readouterr().err
    assert main([*RESUME, "trainer.lr=0.001", "allow_changes=true", "trainer.stop_after=3"]) == main(RESUME) == 0
    assert latest("out")["recipe"]["trainer"]["lr"] == 0.001


RECOGNIZER = {"_target_": "unmask.recognition.recognizers.Recognizer"}
TOUCH = {"_target_": "builtins.open", "file": "ran", "mode": "w"}


@pytest.mark.parametrize(
    "planted",
    [
        TOUCH,
        [TOUCH],
        RECOGNIZER | {"function": "planted.embed", "name": "x"},
        RECOGNIZER | {"_args_": ["planted.embed", "x"]},
    ],
)
def test_a_stored_run_cannot_name_code(train, capsys, monkeypatch, planted):
    Path("planted.py").write_text("open('ran', 'w').close()")
    monkeypatch.syspath_prepend(".")
    assert train("coarse", "output=out", "trainer.stop_after=2") == 0
    edit_checkpoint(lambda state: state["recipe"]["task"].update(variety=planted))
    assert main([*RESUME, "allow_changes=true"]) == 2
    assert "names the code" in capsys.readouterr().err and not Path("ran").exists()


def test_the_users_own_code_runs_once_they_name_it_again(train):
    own = ["trainer.optimizer={_target_:torch.optim.RMSprop,momentum:0.5}", "trainer.schedule={_target_:math.cos}"]
    assert train("coarse", *own, "output=whole") == train("coarse", *own, "output=out", "trainer.stop_after=2") == 0
    assert main(RESUME) == 2 and main([*RESUME, *own]) == 0
    assert_same_run("out", "whole")
    group = latest("out")["optimizers"]["model.RMSprop"]["param_groups"][0]
    assert (group["momentum"], group["lr"]) == (0.5, pytest.approx(0.0025 * 0.7316889))  # cos(3 / 4)


OLD_TASK = {"_target_": "unmask.training.tasks.inpainting.Inpainting", "discriminator_width": 24, "one_view": True}
OLD_TASKS = {
    "coarse": {"_target_": OLD_TASK["_target_"], "refine_every": 1},
    "two-stage": OLD_TASK,
    "gumf": OLD_TASK | {"one_view": False, "hole_discriminator_from": 0.4},
    "identity": OLD_TASK | {"_target_": "unmask.training.tasks.identity.Identity"},
    "prior-64": {},
    "prior": {"_target_": "unmask.training.tasks.denoising.Denoising"},
    "segmenter": {},
}
OLD_IDENTITY = [
    "+task.losses.identity._target_=unmask.training.losses.identity.Identity",
    "+task.weights.identity=3",
    "++task.bend=false",
]
NEWER_HEADS = ["~task.model.knows_roll", "~task.model.knows_occluders", "~task.weights.roll", "~task.weights.front"]


def as_format_1(state, task):
    """The same run as 0.3.0 wrote it, with a weight that it passed over."""
    moments = {}
    for optimizer in state.pop("optimizers").values():
        for group in optimizer["param_groups"]:
            for index, name in zip(group["params"], group["param_names"], strict=True):
                match optimizer["state"][index]:
                    case {"momentum_buffer": mean}:
                        moments[name] = {"mean": mean, "steps": 2}
                    case adam:
                        moments[name] = {"mean": adam["exp_avg"], "square": adam["exp_avg_sq"], "steps": 2}
    state["optimizer"] = {"state": dict(enumerate(moments[name] for name in state["task"] if name in moments))}
    for new, old in [(f"losses.adversarial_{x}.discriminator.", f"{x}.") for x in ("whole", "hole")]:
        state["task"] = {key.replace(new, old): value for key, value in state["task"].items()}
    state["task"] = {key.removeprefix("losses.identity."): value for key, value in state["task"].items()}
    if "centre_dlib" in state["task"]:
        state["task"] |= {"centre": state["task"].pop("centre_dlib"), "recognizer.stem.bias": torch.zeros(32)}
    newer = ("task.losses", "task.bend", "trainer.optimizer", "trainer.discriminator", "trainer.schedule")
    recipe = {key: value for key, value in essentials(state["recipe"]).items() if not key.startswith(newer)}
    state.update(format=1, recipe=recipe | flatten({"task": task}) | {"task.weights.fft": 1})
    del state["typed"], state["choices"]


@pytest.mark.parametrize("name", OLD_TASKS)
def test_a_run_of_format_1_goes_on_as_todays_recipe_does(train, name):
    recipe = {"segmenter": [name, *NEWER_HEADS], "identity": ["two-stage", *OLD_IDENTITY]}.get(name, [name])
    assert train(*recipe, "output=whole") == train(*recipe, "output=out", "trainer.stop_after=2") == 0
    edit_checkpoint(lambda state: as_format_1(state, OLD_TASKS[name]))
    shutil.rmtree("out/.unmask")
    Path("out/overrides.yaml").unlink()
    typed = [f"task.{key}={value}" for key, value in OLD_TASKS[name].items()] + ["output=out", "resume=true"]
    assert train("gan", *typed, "trainer.stop_after=3") == train("gan", *typed) == 0
    # The terms are summed in another order, which Muon's iteration magnifies.
    for term in latest("whole")["recipe"]["task"].get("weights", ["denoising"]):
        assert logged("out", f"loss/{term}")[4] == pytest.approx(logged("whole", f"loss/{term}")[4], rel=1e-3)


def test_the_released_run_goes_on(tmp_path, monkeypatch):
    if not (SHARED / "cases/released").is_dir():
        pytest.skip("needs ../shared/cases/released")
    monkeypatch.chdir(shutil.copytree(SHARED / "cases/released", tmp_path / "copy"))
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda _: tmp_path)
    before = logged("run", "loss/adversarial_hole")
    typed = ["experiment=gan-smoke", "data.root=faces", "output=run", "trainer.steps=8", "trainer.keep=1"]
    assert main(["train", *typed, "resume=true"]) == 0
    after = logged("run", "loss/adversarial_hole")
    assert list(after) == list(range(1, 9)) and before.items() < after.items()
    assert {x["step"].item() for x in latest("run")["optimizers"]["discriminator.adam"]["state"].values()} == {8}


def test_overwriting_leaves_all_of_the_users_files_and_none_of_the_earlier_run(train):
    assert train("prior", "output=out") == 0
    theirs = [Path("out", name) for name in ("checkpoints/mine.pt", "checkpoints/.partial-mine", "model/README.md")]
    for path in theirs:
        path.write_text("mine")
    assert train("coarse", "output=out", "overwrite=true", "trainer.steps=1") == 0
    assert train("coarse", "output=new", "trainer.steps=1") == 0
    out, new = ({path.relative_to(folder) for path in contents(folder)} for folder in ("out", "new"))
    assert out == new | {path.relative_to("out") for path in theirs} and list(logged("out", "minutes")) == [1]


@pytest.mark.parametrize("name", ["config.yaml", "metrics.jsonl", "checkpoints/step-1.pt", "model/config.json"])
@pytest.mark.parametrize("mode", ["resume", "overwrite"])
def test_a_strangers_file_is_never_replaced(train, name, mode):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text("mine")
    assert train("coarse", "output=out", f"{mode}=true") == 2 and contents("out") == {Path("out", name): b"mine"}


def test_a_run_that_cannot_start_leaves_the_earlier_one_whole(train, monkeypatch, capsys):
    assert train("coarse", "output=out") == 0
    before, again = contents("out"), ["output=out", "overwrite=true"]
    assert train("coarse", *again, "init=nowhere") == train("coarse", *again, "init=out") == 2
    with claim(Path("out"), "train", resume=True), monkeypatch.context() as patch:
        patch.setattr("unmask.io.ledger.OPEN", [])  # as in another process
        assert train("coarse", *again) == 2 and "another run is writing" in capsys.readouterr().err
    monkeypatch.setattr(Inpainting, "forward", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train("coarse", *again)
    assert contents("out") == before
