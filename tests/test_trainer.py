"""The loop on a line fit, whose answer is known, and what a task may rely on."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torchvision.ops import generalized_box_iou_loss

from tests.test_training import command, latest  # noqa: F401
from unmask.cli import main
from unmask.cli.compose import compose_config
from unmask.cli.train import build, plain
from unmask.devices import Runtime
from unmask.inpainters import load_inpainter
from unmask.jobs.train import build_trainer
from unmask.parallel import make_accelerator
from unmask.training.loop import Trainer
from unmask.training.settings import Settings
from unmask.training.task import Task
from unmask.training.tasks.denoising import Denoising
from unmask.training.tasks.detection import giou_loss

X = np.random.default_rng(0).normal(size=(32, 3)).astype(np.float32)
Y = X @ np.float32([0.5, -0.3, 0.1]) + np.random.default_rng(1).normal(0, 0.2, 32).astype(np.float32)


class Points:
    def __len__(self):
        return len(X)

    def draw(self, index, rng):
        return {"x": X[index], "y": Y[index]}


class LineFit(Task):
    def __init__(self):
        super().__init__()
        self.model = nn.Linear(3, 1, bias=False)
        nn.init.zeros_(self.model.weight)

    def forward(self, batch):
        fitted = self.model(batch["x"])[:, 0]
        self.dtype = fitted.dtype
        return {"squares": (fitted - batch["y"]).square().mean()}


def fit(steps, **keys):
    """The trainer, and its weights after each step."""
    settings = Settings(steps, len(X), **{"lr": 0.3, "warmup": 1, "precision": "no", "workers": 0, **keys})
    trainer = Trainer(LineFit(), (Points(), Points()), settings, make_accelerator(mixed_precision="no"), Path())
    batches = trainer.batches()
    return trainer, [trainer.step(batches) and trainer.task.model.weight[0].tolist() for _ in range(steps)]


@pytest.mark.parametrize("keys", [{}, {"accumulate": 4}, {"compile": True}])
def test_steps_are_gradient_descent_and_the_average_warms_up(keys, monkeypatch):
    compile = torch.compile
    monkeypatch.setattr(torch, "compile", lambda task: compile(task, backend="aot_eager"))  # which needs no compiler
    trainer, history = fit(30, optimizer=torch.optim.SGD, ema=0.5, **keys)
    weights = average = np.zeros(3)
    for step, found in enumerate(history, 1):
        weights = weights - 0.3 * min(1, (31 - step) / 21) * 2 * X.T @ (X @ weights - Y) / len(X)
        average = weights + min(0.5, step / (step + 20)) * (average - weights)
        assert found == pytest.approx(weights, abs=1e-5)
    assert trainer.average.weight[0].tolist() == pytest.approx(average, abs=1e-5)


def test_each_job_of_a_process_has_its_own_precision_and_finds_the_least_squares():
    best = np.linalg.lstsq(X, Y)[0]
    for precision, dtype in {"bf16": torch.bfloat16, "no": torch.float32, "fp16": torch.float16}.items():
        trainer, history = fit(60, optimizer=torch.optim.SGD, precision=precision)
        assert trainer.task.dtype == dtype and history[-1] == pytest.approx(best, abs=2**-8)  # bfloat16's rounding


class Waits(TorchDispatchMode):
    """Counts what makes the host wait for a GPU: reading a value, a shape that depends on values, a copied constant."""

    def __init__(self):
        super().__init__()
        self.seen = Counter()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.overloadpacket.__name__
        masks = name.startswith("index") and isinstance(args[1], list) and args[1]
        by_mask = masks and any(x is not None and x.dtype == torch.bool for x in masks)
        if by_mask or name in ("_local_scalar_dense", "nonzero", "masked_select", "lift_fresh"):
            self.seen[name] += 1
        return function(*args, **kwargs or {})


@pytest.mark.parametrize(
    "name", ["segmenter", "detector", "eum", "prior", "prior-64", "two-stage", "identity", "gan", "maskinv"]
)
def test_a_step_never_waits_for_the_device(command, name):  # noqa: F811
    trainer = build_trainer(plain(compose_config("train", command(name, "output=out")[1:])), build)
    batch = next(trainer.batches())
    trainer.step(iter([batch]))
    with Waits() as waits:
        trainer.step(iter([batch]))
    assert not waits.seen


@pytest.mark.parametrize("method", ["diffusion", "repaint", "ddnm", "ddrm"])
def test_nor_does_a_sampler(method):
    # The generator that follows the last step reads the holes' bounds, once a batch.
    inpainter = load_inpainter(method, steps=3, jump_length=1, repeats=1, draft_noise=0)
    inpainter.prepare(Runtime("cpu", tuned=False))
    holes = torch.ones(1, 1, inpainter.size, inpainter.size)
    with Waits() as waits:
        inpainter(0 * holes.expand(-1, 3, -1, -1), holes, [0])
    assert not waits.seen


def test_the_box_loss_is_torchvisions():
    first, second = (torch.rand(200, 2, 2).sort(1).values.flatten(1).requires_grad_() for _ in range(2))
    ours, theirs = giou_loss(first, second), generalized_box_iou_loss(first, second)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), first) for x in (ours, theirs)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("segmenter", "+task.weights.fft=1"),
        ("detector", "+task.weights.fft=1"),
        ("detector", "+examples.shares.fft=1"),
        ("prior", "+task.weights.fft=1"),
        ("prior-256", "+task.weights.perceptual=1"),
    ],
)
def test_a_weight_that_nothing_reads_is_refused(command, capsys, name, setting):  # noqa: F811
    assert main(command(name, setting)) == 2
    assert setting.rpartition(".")[2].removesuffix("=1") in capsys.readouterr().err


def test_a_task_is_calibrated_once_unless_a_run_supplies_its_modules(command, monkeypatch):  # noqa: F811
    calls = []
    monkeypatch.setattr(Denoising, "calibrate", lambda _, examples: calls.append(len(examples)))
    assert main(command("prior", "output=a", "trainer.stop_after=1")) == 0
    assert main(command("prior", "output=a", "trainer.stop_after=2", "resume=true")) == 0
    still = ["init=a", "seed=1", "trainer.steps=1", "trainer.discriminator.lr=0"]
    assert main(command("prior", "output=b", *still)) == 0 and len(calls) == 1
    first, second = ({k: x for k, x in latest(run)["task"].items() if not k.startswith("model.")} for run in "ab")
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    assert main(command("prior", "output=c", *still, "task.features.divisor=4")) == 0 and len(calls) == 2
