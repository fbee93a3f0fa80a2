"""A network, a loss and a discriminator from outside the project."""

import json

import pytest
import torch

from unmask.cli import main
from unmask.io.images import write_png
from unmask.networks.perceptual import VggFeatures
from unmask.training.losses.reconstruction import L1, Perceptual
from unmask.training.tasks.inpainting import Inpainting

THEIRS = """
import torch
from torch import nn

class Network(nn.Module):
    def __init__(self, width=4):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(4, width, 3, padding=1), nn.ReLU(), nn.Conv2d(width, 3, 1))

    def forward(self, images, holes):
        return self.layers(torch.cat([images, holes], 1))

class Critic(nn.Conv2d):
    def __init__(self, kernel):
        super().__init__(3, 1, kernel)

class Smoothness(nn.Module):
    def forward(self, fill):
        return fill.result.diff().abs().mean()

class Unreduced(nn.Module):
    def forward(self, fill):
        return fill.result - fill.truth
"""
NETWORK = "network={_target_: theirs.Network, width: 6}"


@pytest.fixture
def train(tmp_path, monkeypatch, face_tree):
    (tmp_path / "theirs.py").write_text(THEIRS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    common = ["experiment=own-smoke", f"data.root={face_tree}", "data.cache_dir=cache", f"task.model.{NETWORK}"]
    return lambda *settings: main(["train", *common, *settings])


def test_it_trains_is_stored_without_code_and_fills(train, tmp_path, masked, capsys):
    own_loss = ["+task.losses.smooth={_target_: theirs.Smoothness}", "+task.weights.smooth=0.1"]
    assert train("output=run", *own_loss, "trainer.stop_after=2") == 0
    assert train("output=run", *own_loss, "resume=true") == 0
    assert train("output=more", "init=run") == 0
    terms = json.loads((tmp_path / "run/metrics.jsonl").read_text().splitlines()[0])
    assert terms["loss/smooth"] > 0 and terms["loss/discriminator"] > 0
    assert "theirs" not in (tmp_path / "run/model/config.json").read_text()

    write_png(tmp_path / "photo.png", masked[0].pixels)
    sample = ["sample", "input=photo.png", "method=own", "method.weights=run"]
    assert main([*sample, "output=without"]) == 2 and "_target_" in capsys.readouterr().err
    assert main([*sample, f"method.{NETWORK}", "output=out"]) == 0
    assert json.loads((tmp_path / "out/results.jsonl").read_text())["status"] == "ok"


@pytest.mark.parametrize("setting", ["+task.weights.fft=1", "+task.losses.smooth={_target_: theirs.Smoothness}"])
def test_a_weight_without_a_loss_or_a_loss_without_a_weight_is_refused(train, setting, capsys):
    assert train("output=run", setting) == 2
    assert setting.partition("=")[0].rpartition(".")[2] in capsys.readouterr().err


def test_a_loss_that_gives_a_map_is_named(train, capsys):
    assert train("output=run", "task.losses.l1={_target_: theirs.Unreduced}") == 2
    assert "l1 must give a tensor of one number" in capsys.readouterr().err


def test_another_class_gets_its_own_arguments_and_no_others(train):
    key = "task.losses.adversarial"
    assert (
        train("output=run", f"{key}.discriminator={{_target_: theirs.Critic, kernel: 5}}", f"{key}.inputs=[pixels]")
        == 0
    )


def test_no_loss_sees_what_lies_outside_the_photo():
    class Grey(torch.nn.Module):
        def forward(self, images, holes):
            return torch.zeros_like(images)

    task = Inpainting(Grey(), {"l1": L1(), "vgg": Perceptual()}, {"l1": 1, "vgg": 1}, VggFeatures(divisor=8))
    pixels, (hole, inside) = torch.randint(256, (2, 32, 32, 3)), torch.zeros(2, 2, 1, 32, 32, dtype=torch.bool)
    hole[..., 10:, 8:24] = inside[..., :24, :] = True
    batch = {"pixels": pixels, "hole": hole, "inside": inside, "loss_mask": hole & inside, "focus": torch.rand(2, 2)}
    smeared = pixels.clone()
    smeared[:, 24:] = pixels[:, 23:24]
    torch.testing.assert_close(task(batch), task(batch | {"pixels": smeared}), rtol=0, atol=0)


def test_the_smoke_run_needs_only_faces(train, face_tree, tmp_path):
    assert main(["train", "experiment=own-smoke", f"data.root={face_tree}", "data.cache_dir=cache", "output=out"]) == 0
    assert (tmp_path / "out/model/model.safetensors").is_file()
