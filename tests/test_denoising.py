"""The prior's loss and network."""

import diffusers
import pytest
import torch
from torch import nn

from unmask.networks.prior import Prior
from unmask.networks.uvit import Denoised, UViT
from unmask.training.tasks.denoising import Denoising

SCHEDULER = diffusers.DDPMScheduler(beta_schedule="squaredcos_cap_v2", prediction_type="sample")


def test_the_loss_is_least_at_the_posterior_mean():
    """On white Gaussian pictures, that is the input times Wiener's gain."""
    torch.manual_seed(0)
    unet, gain, deviation, count = UViT(8, [16], [1]), nn.Parameter(torch.tensor(0.0)), 0.3, 512
    unet.forward = lambda sample, *_: Denoised(gain * sample)
    holes = torch.rand(count, 1, 8, 8) < 0.5
    batch = {
        "pixels": 127.5 * (1 + deviation * torch.randn(count, 8, 8, 3)),
        "noise": torch.randn(count, 8, 8, 3),
        "time": torch.full((count,), 0.25),
        "hole": holes,
        "inside": holes | True,
        "conditional": torch.rand(count) < 0.5,
    }
    (loss,) = Denoising(Prior(unet, SCHEDULER, "unmask"))(batch).values()
    (slope,) = torch.autograd.grad(loss, gain, create_graph=True)
    (curvature,) = torch.autograd.grad(slope, gain)
    kept = SCHEDULER.alphas_cumprod[250].item()
    wiener = kept**0.5 * deviation**2 / (kept * deviation**2 + 1 - kept)
    assert (-slope / curvature).item() == pytest.approx(wiener, rel=0.02)


def test_the_network_is_the_same_function_in_training_and_in_use():
    unet, x, timesteps = UViT(16, [16, 32], [2, 1]), torch.randn(2, 3, 16, 16), torch.tensor([3, 700])
    assert torch.equal(unet.train()(x, timesteps).sample, unet.eval()(x, timesteps).sample)


def test_half_precision_leaves_the_schedule_exact():
    prior = Prior(UViT(8, [16], [1]), SCHEDULER).to(torch.bfloat16)
    assert torch.equal(prior.alphas_cumprod, SCHEDULER.alphas_cumprod.clamp(min=1e-9))
