import errno
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from hydra.utils import instantiate

from unmask.cli import main
from unmask.cli.compose import compose_config
from unmask.io.files import CONFIG_DIR
from unmask.training.checkpoints import Checkpoints
from unmask.training.data.holed_faces import HoledFaces
from unmask.training.tasks.inpainting import Inpainting

NAMES = sorted(path.stem for path in (CONFIG_DIR / "experiment").glob("*.yaml"))
RECIPES = [name for name in NAMES if not name.endswith("-smoke") and name != "own"]  # see test_own_network.py
LONG = ["trainer.steps=10000", "trainer.save_every=10000"]


@pytest.fixture
def command(tmp_path, monkeypatch, face_tree):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("unmask.training.pretrained.fetch", None)  # no smoke run may download
    return lambda name, *more: [
        "train",
        f"experiment={name}-smoke",
        f"data.root={face_tree}",
        f"data.cache_dir={face_tree.parent}",
        *more,
    ]


def latest(output):
    return Checkpoints(Path(output, "checkpoints"), 3).load_latest()


def assert_same_run(first, second):
    for part in ("task", "average"):
        torch.testing.assert_close(latest(first)[part], latest(second)[part], rtol=0, atol=0)
    assert Path(first, "model/model.safetensors").read_bytes() == Path(second, "model/model.safetensors").read_bytes()


def logged(output, key):
    rows = map(json.loads, Path(output, "metrics.jsonl").read_text().splitlines())
    return {row["step"]: row[key] for row in rows if key in row}


def start(arguments, steps):
    """A run in another process, once it has logged this many steps."""
    process = subprocess.Popen([sys.executable, "-m", "unmask", *arguments, "output=cut"], start_new_session=True)
    while not (Path("cut/metrics.jsonl").exists() and Path("cut/metrics.jsonl").read_text().count("minutes") >= steps):
        assert process.poll() is None
        time.sleep(0.005)
    return process


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_builds_and_its_smoke_run_leaves_a_model(command, name):
    assert main(command(name, "output=out")) == 0
    recipe = compose_config("train", [f"experiment={name}"])
    if needs_recogniser := "recognizer" in recipe.task.model:  # dlib's is the one that needs no download
        recipe = compose_config("train", [f"experiment={name}", "recognizer=dlib"])
    with torch.device("cpu" if needs_recogniser else "meta"):
        model = instantiate(recipe.task.model, _convert_="all")
    assert all(value.isfinite().all() for value in type(model).from_pretrained("out").state_dict().values())
    assert list(logged("out", "val/error")) == [2, 4] and Path("out/samples/step-000000004.png").is_file()
    assert compose_config("train", [f"experiment={name}-smoke"]).task._target_ in Path("out/config.yaml").read_text()


def test_training_beats_every_flat_colour_and_sample_takes_the_model(command, face_tree, monkeypatch):
    """A network first finds the mean colour, and stays there for as long as the noise of its batches hides the face.

    One fixed example has no such noise. Its variance is the least squared error that any flat fill can have.
    """
    draw, drawn = HoledFaces.draw, []

    def always_the_first(self, index, rng):
        drawn.append(drawn[0] if drawn else draw(self, index, rng))
        return drawn[0]

    monkeypatch.setattr(HoledFaces, "draw", always_the_first)
    settings = ["task.variety=0", "task.draft_share=0", "trainer.steps=40", "trainer.save_every=5", "trainer.keep=2"]
    assert main(command("coarse", "output=out", *settings)) == 0
    variance = drawn[0]["pixels"][drawn[0]["loss_mask"][0]].var(0).mean()
    assert logged("out", "val/hole_psnr")[40] > 10 * math.log10(255**2 / variance)
    kept = sorted(path.name for path in Path("out/checkpoints").iterdir())
    assert kept == ["best.pt", "step-000000035.pt", "step-000000040.pt"]
    assert main(["sample", f"input={face_tree}/p0/0.png", "method.weights=out", "output=sampled"]) == 0


def test_the_late_discriminator_waits_its_turn(command):
    assert main(command("gumf", "output=out")) == 0
    assert [loss > 0 for loss in logged("out", "loss/discriminator_hole").values()] == [False, False, True, True]


def test_a_killed_run_resumes_to_the_very_same_weights(command):
    arguments = command("gan", "trainer.steps=16")
    process = start(arguments, 5)
    process.kill()
    assert process.wait() == -signal.SIGKILL and latest("cut")["position"]["step"] < 16
    assert main([*arguments, "output=cut", "resume=true"]) == main([*arguments, "output=whole"]) == 0
    assert_same_run("cut", "whole")
    assert logged("cut", "loss/l1") == logged("whole", "loss/l1")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_and_stops(command, monkeypatch, number):
    forward = Inpainting.forward

    def signalled(self, batch):
        if batch["progress"] == 0.5:
            os.kill(os.getpid(), number)
        return forward(self, batch)

    monkeypatch.setattr(Inpainting, "forward", signalled)
    assert main(command("coarse", "output=out")) == 128 + number
    assert latest("out")["position"]["step"] == 3


def test_sigterm_to_the_process_group_spares_the_loaders_until_the_step_is_saved(command):
    process = start(command("coarse", *LONG, "trainer.workers=1", "trainer.accumulate=8", "trainer.batch_size=8"), 2)
    os.killpg(process.pid, signal.SIGTERM)
    assert process.wait(120) == 128 + signal.SIGTERM
    assert latest("cut")["position"]["step"] == max(logged("cut", "minutes")) >= 2


@pytest.mark.parametrize("name", ["segmenter", "detector", "identity"])
def test_resuming_passes_over_a_cut_checkpoint(command, name):
    assert main(command(name, "output=whole")) == main(command(name, "output=out", "trainer.stop_after=3")) == 0
    newest = Path("out/checkpoints/step-000000003.pt")
    newest.write_bytes(newest.read_bytes()[:5000])
    assert main(command(name, "output=out", "resume=true")) == 0
    assert_same_run("out", "whole")


def test_a_run_that_echoes_its_examples_resumes_to_the_very_same_weights(command):
    arguments = command("coarse", "trainer.echo=2", "trainer.accumulate=2", "trainer.steps=6")
    assert main([*arguments, "output=whole"]) == main([*arguments, "output=out", "trainer.stop_after=3"]) == 0
    assert main([*arguments, "output=out", "resume=true"]) == 0
    assert_same_run("out", "whole")


def test_a_changed_config_is_named_and_a_run_is_never_replaced_unasked(command, capsys):
    assert main(command("coarse", "output=out", "trainer.stop_after=2")) == 0
    assert main(command("coarse", "output=out")) == 2
    assert main(command("coarse", "output=out", "resume=true", "trainer.lr=0.5")) == 2
    assert "trainer.lr was 0.0025, is 0.5" in capsys.readouterr().err and latest("out")["position"]["step"] == 2


@pytest.mark.parametrize("fault", ["diverged", "No space"])
def test_a_nan_or_a_full_disk_spares_the_last_checkpoint(command, monkeypatch, capsys, fault):
    assert main(command("coarse", "output=out", "trainer.stop_after=2")) == 0
    before = {path: path.read_bytes() for folder in ("checkpoints", "model") for path in Path("out", folder).iterdir()}

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if fault == "diverged":
        monkeypatch.setattr("unmask.training.losses.reconstruction.mean_within", lambda values, _: values * torch.nan)
    else:
        monkeypatch.setattr(os, "fsync", full)
    assert main(command("coarse", "output=out", "resume=true", "trainer.keep=1")) == 2
    assert fault in capsys.readouterr().err and all(path.read_bytes() == content for path, content in before.items())


def test_a_time_budget_takes_the_place_of_steps(command):
    assert main(command("coarse", "output=out", "trainer.minutes=0.01", "trainer.steps=1")) == 0
    *earlier, last = logged("out", "minutes").values()
    assert last >= 0.01 and all(minutes < 0.01 for minutes in earlier)


def test_fine_tuning_starts_from_the_shipped_weights(command):
    from unmask.networks.segmenter import Segmenter

    assert main(command("segmenter", "output=out", "init=shipped", "trainer.lr=1e-9", "trainer.steps=1")) == 0
    tuned, shipped = (dict(Segmenter.from_pretrained(x).named_parameters()) for x in ("out", None))
    torch.testing.assert_close(tuned, shipped)


def test_the_identity_recipe_starts_from_the_shipped_generator():
    from unmask.io.stored import SHIPPED
    from unmask.networks.generator import Generator
    from unmask.training.warm_start import initial_model

    recipe = compose_config("train", ["experiment=identity"])
    started = initial_model(instantiate(recipe.task.model), recipe.init)
    torch.testing.assert_close(started.state_dict(), Generator.from_pretrained(SHIPPED / "gan").state_dict())


def test_a_sweep_gives_each_job_its_own_folder(command):
    assert main(command("coarse", "--multirun", "output=out", "trainer.lr=0.001,0.01", "trainer.steps=1")) == 0
    assert [latest(f"out/{job}")["recipe"]["trainer"]["lr"] for job in (0, 1)] == [0.001, 0.01]


def test_wandb_gets_scalars_config_and_grids_only_when_asked(command, monkeypatch, tmp_path):
    wandb = pytest.importorskip("wandb")
    for variable in ("CONFIG_DIR", "CACHE_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{variable}", str(tmp_path / "home"))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    assert main(command("coarse", "output=quiet")) == 0 and not list(tmp_path.rglob("wandb"))
    assert main(command("coarse", "output=out", "tracker=wandb")) == 0
    wandb.teardown()
    (run,) = Path("out/wandb").glob("offline-run-*")
    record = next(run.glob("*.wandb")).read_bytes()
    assert b"loss/coarse_l1" in record and b"trainer.lr" in record and len(list(run.rglob("samples*.png"))) == 2


def test_a_crash_does_not_wait_for_the_loader_workers(command):
    script = """
import sys
from unmask.cli import main
from unmask.training.tasks.inpainting import Inpainting
Inpainting.forward = lambda self, batch: 1 / 0
main(sys.argv[1:])"""
    arguments = command("coarse", "output=out", "trainer.workers=1")
    assert subprocess.run([sys.executable, "-c", script, *arguments], timeout=120).returncode == 1


def test_resuming_takes_allowed_changes_and_never_replaces_a_model_with_a_new_start(command):
    assert main(command("coarse", "output=out", "trainer.stop_after=2")) == 0
    assert main(command("coarse", "output=out", "resume=true", "allow_changes=true", "trainer.weight_decay=0.5")) == 0
    assert latest("out")["optimizers"]["model.muon"]["param_groups"][0]["weight_decay"] == 0.5
    shutil.rmtree("out/checkpoints")
    model = Path("out/model/model.safetensors").read_bytes()
    assert main(command("coarse", "output=out", "resume=true")) == 2
    assert Path("out/model/model.safetensors").read_bytes() == model


@pytest.mark.parametrize("name", ["eum", "prior"])
def test_any_kind_of_model_can_be_fine_tuned(command, name):
    assert main(command(name, "output=first")) == main(command(name, "output=second", "init=first")) == 0
