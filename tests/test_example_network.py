"""examples/own_network, by the commands of docs/own-network.md."""

import json
import shutil
from pathlib import Path

import pytest

from unmask.cli import main
from unmask.io.images import read_pixels, write_png

EXAMPLE = Path(__file__).parents[1] / "examples/own_network"
OWN = ["--config-dir", str(EXAMPLE / "conf")]


@pytest.fixture(scope="module")
def trained(tmp_path_factory, two_processes, face_tree):
    folder = tmp_path_factory.mktemp("own")
    shutil.copy(EXAMPLE / "mine.py", folder)  # the processes import from where they run
    settings = [f"data.root={face_tree}", f"data.cache_dir={face_tree.parent}", "task.model.network.width=16"]
    two_processes("-m", "unmask", "train", *OWN, "experiment=mine-smoke", *settings, "output=runs/mine", cwd=folder)
    return folder


@pytest.fixture
def run(trained, tmp_path, monkeypatch, masked):
    shutil.copytree(trained / "runs", tmp_path / "runs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLE)
    write_png(Path("a.png"), masked[0].pixels)
    return Path("runs/mine")


def test_it_is_short():
    assert sum(len(x.read_text().splitlines()) for x in EXAMPLE.rglob("*") if x.suffix in (".py", ".yaml")) < 60


def test_it_trains_on_two_processes_and_joins_sample_report_and_gain(run, face_tree, masked):
    terms = json.loads((run / "metrics.jsonl").read_text().splitlines()[0])
    assert all(terms[f"loss/{name}"] > 0 for name in ("spectrum", "perceptual", "adversarial", "discriminator"))

    assert main(["sample", *OWN, "input=a.png", "method=own", f"method.weights={run}/best", "output=s"]) == 0
    assert (read_pixels("s/images/a.png") != masked[0].pixels).any(2)[masked[0].hole].mean() > 0.9

    assert main(["report", *OWN, f"faces={face_tree}/p0", f"methods=[{run}]", "metrics=[psnr]", "output=r"]) == 0
    assert json.loads(Path("r/report.json").read_text())["methods"]["mine"]["hole_psnr"]["mean"] > 0

    assert main(["gain", *OWN, f"data.root={face_tree}", f"methods=[{run}]", "cache_dir=c", "output=g"]) == 0
    assert 0 <= json.loads(Path("g/report.json").read_text())["methods"]["mine"]["eer"]["mean"] <= 1


def test_a_run_cannot_name_a_class_that_the_users_config_does_not(run, capsys):
    sample = ["sample", "input=a.png", "method=own", f"method.weights={run}"]
    assert main(sample) == 2 and "--config-dir" in capsys.readouterr().err
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("mine.Network", "torch.nn.Identity"))
    assert main([*sample, *OWN]) == 2 and "names the code torch.nn.Identity" in capsys.readouterr().err
