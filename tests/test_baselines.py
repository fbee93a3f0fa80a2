"""The nine baselines, from their recipes to their fills."""

import copy
import json

import numpy as np
import pytest
import torch
from torch.utils.data import default_collate

from unmask import Unmasker
from unmask.cli import main
from unmask.cli.compose import compose_config
from unmask.cli.train import build, plain
from unmask.devices import Runtime
from unmask.io.images import write_png
from unmask.jobs.train import build_trainer
from unmask.networks.baselines import Lama

NAMES = ["context-encoder", "glcic", "gfc", "pconv", "gated", "edgeconnect", "rmnet", "mrgan", "lama"]
STEPS = 16


def recipe(name, *settings):
    return plain(compose_config("train", [f"experiment={name}", "output=unused", *settings]))


@pytest.fixture(scope="module")
def data(face_tree):
    return [f"data.root={face_tree}", f"data.cache_dir={face_tree.parent}"]


@pytest.fixture(scope="module", params=NAMES)
def trained(request, data):
    """A trainer after some steps on one batch, that batch, and its scores before them."""
    settings = [f"trainer.steps={STEPS}", "trainer.batch_size=2", "trainer.lr=3e-3", "trainer.precision='no'"]
    trainer = build_trainer(recipe(f"{request.param}-smoke", *data, *settings, "task.variety=0"), build)
    batch = default_collate([trainer.training.draw(index, np.random.default_rng(index)) for index in (0, 1)])
    before = scores(trainer, batch)
    for _ in range(STEPS):
        trainer.step(iter([batch]))
    return trainer, batch, before


@torch.no_grad()
def scores(trainer, batch):
    torch.manual_seed(0)
    return trainer.task.validate(trainer.task.model, batch)[0]


def inputs(size):
    holes = torch.zeros(2, 1, size, size)
    holes[..., size // 2 : -8, size // 4 : -size // 4] = 1
    return torch.rand(2, 3, size, size, generator=torch.Generator().manual_seed(0)) * 2 - 1, holes


def test_training_lowers_its_losses_and_the_error_in_the_hole(trained):
    trainer, batch, before = trained
    after, weights = scores(trainer, batch), trainer.task.weights
    earlier, later = (sum(weight * x[name] for name, weight in weights.items() if name in x) for x in (before, after))
    assert later < 0.9 * earlier and after["hole_psnr"] > before["hole_psnr"]


@pytest.mark.parametrize("progress", [0, 0.9])
def test_every_weight_gets_a_gradient_as_many_processes_need_even_in_bfloat16(trained, progress):
    trainer, batch, _ = trained
    task = copy.deepcopy(trainer.task)
    with torch.autocast("cpu", torch.bfloat16, enabled=progress > 0):
        sum(task(batch | {"progress": torch.tensor(progress)}).values()).backward()
    assert all(x.grad is not None and x.grad.isfinite().all() for x in task.parameters() if x.requires_grad)


@torch.no_grad()
def test_a_fill_is_blind_to_the_hole_and_to_other_faces_and_survives_folding(trained):
    model = trained[0].average
    images, holes = inputs(model.size)
    fills = model(images, holes)
    assert torch.equal(fills * (1 - holes), images * (1 - holes))
    assert torch.equal(model(images + 5 * holes, holes), fills)
    runtime = Runtime("cpu")
    runtime.dtype = torch.float32
    torch.testing.assert_close(
        runtime.prepare(copy.deepcopy(model))(images[:1], holes[:1]), fills[:1], atol=1e-4, rtol=0
    )
    runtime.dtype = torch.bfloat16
    with runtime.inference():
        assert (runtime.prepare(copy.deepcopy(model))(images, holes) - fills).abs().mean() < 0.02


def test_its_folder_unmasks_a_photo(trained, tmp_path, masked):
    trained[0].average.save_pretrained(tmp_path)
    result = Unmasker.from_pretrained(tmp_path)(masked[0].pixels, masked[0].hole)
    assert (result.photo.pixels != masked[0].pixels).any(2)[masked[0].hole].mean() > 0.9


@pytest.mark.parametrize(
    ("name", "millions"),
    [
        ("glcic", 6.1),
        ("pconv", 33),
        ("gated", 4.1),
        ("edgeconnect", 22),
        ("lama", 27),
        ("lama task.model.blocks=18", 51),
    ],
)
def test_a_recipe_has_its_papers_size(name, millions):
    with torch.device("meta"):
        model = build(recipe(*name.split(), "data.root=unused")["task"]["model"])
    assert sum(x.numel() for x in model.parameters()) / 1e6 == pytest.approx(millions, rel=0.025)


def test_a_run_resumes_to_the_same_weights_and_joins_sample(data, tmp_path, monkeypatch, masked):
    monkeypatch.chdir(tmp_path)
    command = ["train", "experiment=lama-smoke", *data]
    assert main([*command, "output=whole"]) == main([*command, "output=cut", "trainer.stop_after=2"]) == 0
    assert main(["train", "output=cut", "resume=true"]) == 0
    assert len({(tmp_path / run / "model/model.safetensors").read_bytes() for run in ("whole", "cut")}) == 1
    write_png(tmp_path / "a.png", masked[0].pixels)
    assert main(["sample", "input=a.png", "method.weights=cut", "output=out"]) == 0
    assert json.loads((tmp_path / "out/results.jsonl").read_text())["status"] == "ok"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train experiment=lama-smoke init=shipped", "no weights are shipped"),
        ("train experiment=lama-smoke task.model.size=100", "multiple of 8"),
        ("train experiment=pconv-smoke task.model.size=192", "power of 2"),
        ("train experiment=glcic-smoke task.model.width=3", "even number"),
        ("train experiment=glcic-smoke init=lama", "holds Lama"),
        ("train experiment=gated-smoke task.losses.adversarial.objective=hinged", "hinge or wasserstein"),
        ("sample input=a.png method=coarse method.weights=lama", "method=gan"),
    ],
)
def test_mistakes_are_named(arguments, message, data, tmp_path, monkeypatch, capsys, masked):
    monkeypatch.chdir(tmp_path)
    Lama(64, 4, 1).save_pretrained("lama")
    write_png(tmp_path / "a.png", masked[0].pixels)
    assert main([*arguments.split(), *data * arguments.startswith("train")]) == 2
    assert message in capsys.readouterr().err
