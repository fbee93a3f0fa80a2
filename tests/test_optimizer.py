import copy
from functools import partial

import pytest
import torch
from torch import nn

from unmask.errors import UnmaskError
from unmask.training.optimizer import Muon, Optimizers, orthogonalize
from unmask.training.settings import Settings
from unmask.training.task import Task


class Pair(Task):
    def __init__(self):
        super().__init__()
        self.model, self.critic = nn.Conv2d(16, 24, 3), nn.Conv2d(16, 24, 3)

    def discriminators(self):
        return [self.critic]


def settings(**keys):
    return Settings(**{"steps": 10, "batch_size": 1, "lr": 0.01, **keys})


@pytest.mark.parametrize("shape", [(24, 80), (80, 24)])
def test_orthogonalizing_approximates_the_polar_factor(shape):
    matrices = torch.randn(2, *shape) * torch.tensor([1e-3, 1e3])[:, None, None]
    u, _, v = torch.linalg.svd(matrices, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalize(matrices) - u @ v, 2).max() < 0.4


def test_muon_moves_each_convolution_as_torchs_moves_its_matrix():
    layers = nn.ModuleList(nn.Conv2d(16, 24, 3, bias=False) for _ in range(3)).to(memory_format=torch.channels_last)
    start = [x.detach().flatten(1).clone() for x in layers.parameters()]
    matrices = [nn.Parameter(x.clone()) for x in start]
    ours = Muon(layers.parameters(), 0.01, 0.9, 0.1)
    theirs = torch.optim.Muon(matrices, 0.01, 0.1, 0.9, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        for weight, matrix in zip(layers.parameters(), matrices, strict=True):
            weight.grad = torch.randn_like(weight)
            matrix.grad = weight.grad.flatten(1).clone()
        ours.step()
        theirs.step()
    for weight, matrix, first in zip(layers.parameters(), matrices, start, strict=True):
        # torch iterates in bfloat16: five rounds of three products, each rounded to 2 ** -8.
        assert (weight.flatten(1) - matrix).norm() < 15 * 2**-8 * (matrix - first).norm()


def test_the_discriminator_has_its_own_optimizer_on_the_same_schedule():
    task = Pair()
    before = copy.deepcopy(task)
    own = {"lr": 0.5, "weight_decay": 0.2, "optimizer": partial(torch.optim.SGD)}
    optimizers = Optimizers(task, settings(muon=False, weight_decay=0, discriminator=own))
    sum(3 * x.sum() for x in task.parameters()).backward()
    optimizers.step(lr_scale=0.1)
    torch.testing.assert_close(task.model.weight, before.model.weight - 0.001)  # Adam's first step is its rate
    torch.testing.assert_close(task.critic.weight, before.critic.weight * (1 - 0.05 * 0.2) - 0.05 * 3)
    torch.testing.assert_close(task.critic.bias, before.critic.bias - 0.05 * 3)


def test_all_optimizers_of_a_step_undo_the_same_loss_scale():
    task, scaler = Pair(), torch.amp.GradScaler("cpu", growth_interval=1)
    before = copy.deepcopy(task)
    scaler.scale(sum(x.sum() for x in task.parameters())).backward()
    Optimizers(task, settings(weight_decay=0, optimizer=torch.optim.SGD)).step(1, scaler)
    torch.testing.assert_close(task.state_dict(), {name: x - 0.01 for name, x in before.state_dict().items()})


def test_moments_stored_in_another_memory_layout_give_the_same_step():
    plain = Pair()
    first = Optimizers(plain, settings(muon=False))
    sum(x.square().sum() for x in plain.parameters()).backward()
    first.step(1)
    last = copy.deepcopy(plain).to(memory_format=torch.channels_last)
    second = Optimizers(last, settings(muon=False))
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    for task, optimizers in ((plain, first), (last, second)):
        sum(x.square().sum() for x in task.parameters()).backward()
        optimizers.step(1)
    torch.testing.assert_close(last.state_dict(), plain.state_dict())


def test_moments_follow_their_parameters_names():
    task, swapped = Task(), Task()
    task.a = swapped.b = nn.Linear(2, 2)
    task.b = swapped.a = nn.Linear(2, 2)
    first, second = (Optimizers(x, settings()) for x in (task, swapped))
    task.a.weight.grad = torch.ones(2, 2)
    first.step(1)
    second.load_state_dict(first.state_dict())
    assert [x is swapped.a.weight for x in second.parts["model.adam"].state] == [True]


def test_a_discriminators_optimizer_is_refused_where_there_is_none():
    task = Task()
    task.model = nn.Linear(2, 2)
    with pytest.raises(UnmaskError, match="no discriminator"):
        Optimizers(task, settings(discriminator={"lr": 0.1}))
