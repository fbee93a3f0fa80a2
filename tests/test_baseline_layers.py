"""What defines each baseline, against closed forms."""

import itertools
import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from unmask.errors import UnmaskError
from unmask.networks.baselines.context_encoder import ChannelwiseLinear
from unmask.networks.baselines.discriminators import Judgement
from unmask.networks.baselines.edgeconnect import canny_edges
from unmask.networks.baselines.gated import GatedConv, contextual_attention
from unmask.networks.baselines.lama import FourierConv, FourierUnit
from unmask.networks.baselines.pconv import PartialConv
from unmask.training.losses.adversarial import adversarial, r1_penalty
from unmask.training.losses.features import Parsing, Style
from unmask.training.losses.fill import Fill
from unmask.training.losses.reconstruction import TotalVariation


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("kernel", "stride", "mask_channels"), [(3, 1, 1), (5, 2, 1), (3, 1, 2)])
def test_a_partial_convolution_is_the_papers_equation(kernel, stride, mask_channels):
    layer, x = PartialConv(2, 3, kernel, stride), torch.randn(1, 2, 10, 10)
    nn.init.normal_(layer.conv.bias)
    valid = (torch.rand(1, mask_channels, 10, 10) < 0.5).float()
    valid[..., 2:9, 2:9] = 0
    result, new_valid = layer(x, valid)
    padded, mask = (F.pad(y.expand_as(x), [kernel // 2] * 4)[0] for y in (x, valid))
    for row, column in itertools.product(range(10 // stride), repeat=2):
        window = np.s_[:, row * stride : row * stride + kernel, column * stride : column * stride + kernel]
        count, expected = mask[window].sum(), torch.zeros(3)
        if count:
            expected = (layer.conv.weight * padded[window] * mask[window]).sum((1, 2, 3)) * 2 * kernel**2 / count
            expected += layer.conv.bias
        torch.testing.assert_close(result[0, :, row, column], expected)
        assert new_valid[0, 0, row, column] == (count > 0)
    assert 0 < new_valid.mean() < 1


def test_a_partial_mean_of_a_flat_picture_is_flat_and_the_hole_shrinks_by_a_pixel():
    layer, valid = PartialConv(1, 1), torch.ones(1, 1, 12, 12)
    nn.init.constant_(layer.conv.weight, 1 / 9)
    valid[..., 3:9, 3:9] = 0
    result, new_valid = layer(torch.where(valid > 0, 0.7, 99), valid)
    assert torch.equal(1 - new_valid, F.pad(torch.ones(1, 1, 4, 4), [4] * 4))
    torch.testing.assert_close(result, 0.7 * new_valid)


def test_a_gated_convolution_is_elu_of_one_channel_times_the_sigmoid_of_another():
    layer = GatedConv(2, 1, 1)
    layer.conv.weight.data = torch.eye(2)[..., None, None]
    features, gates = [2.0, 2.0, 2.0, -1.0], [0.0, 50.0, -50.0, math.log(3)]
    result = layer(torch.tensor([features, gates]).view(1, 2, 1, 4))
    assert result.flatten().tolist() == pytest.approx([1, 2, 0, 0.75 * (math.exp(-1) - 1)], abs=1e-6)


def test_contextual_attention_copies_the_known_patch_that_a_hole_resembles():
    features, holes = torch.randn(1, 16, 32, 32), torch.zeros(1, 1, 32, 32)
    source = features[..., 2:14, 4:16]
    features[..., 18:30, 16:28] = source + 0.3 * torch.randn(1, 16, 12, 12)
    holes[..., 18:30, 16:28] = 1
    torch.testing.assert_close(contextual_attention(features, holes)[..., 20:28, 18:26], source[..., 2:10, 2:10])
    assert not contextual_attention(features, torch.ones_like(holes)).any()


@pytest.mark.parametrize("shape", [(8, 8), (6, 9)])
def test_a_product_in_the_fourier_unit_is_a_circular_convolution(shape):
    unit, x, kernel = FourierUnit(1), torch.randn(1, 1, *shape), np.random.default_rng(0).normal(size=shape)
    response = np.fft.rfft2(kernel)
    a, b = (torch.tensor(part).float() for part in (response.real, response.imag))
    del unit.mix
    unit.mix = lambda z: torch.stack([a * z[:, 0] - b * z[:, 1], b * z[:, 0] + a * z[:, 1]], 1)
    expected = sum(kernel[shift] * x.roll(shift, (2, 3)) for shift in np.ndindex(shape))
    torch.testing.assert_close(unit(x), expected, atol=1e-4, rtol=0)


def test_the_fourier_unit_is_its_layer_on_the_orthonormal_spectrum():
    unit, x = FourierUnit(2).eval(), torch.randn(1, 2, 6, 8)
    nn.init.normal_(unit.mix[0].bias)
    weight, bias = (value.detach().numpy().squeeze() for value in unit.mix[0].parameters())
    spectrum = np.fft.rfft2(x[0].numpy()) / 48**0.5
    mixed = (np.einsum("oi,iyx->oyx", weight, np.vstack([spectrum.real, spectrum.imag])) + bias[:, None, None]).clip(0)
    np.testing.assert_allclose(unit(x)[0].detach(), np.fft.irfft2(mixed[:2] + 1j * mixed[2:]) * 48**0.5, atol=1e-4)


def test_only_the_global_channels_of_a_fourier_convolution_see_far():
    x = torch.randn(1, 16, 16, 16, requires_grad=True)
    result = FourierConv(16).eval()(x)[0, :, 8, 8]
    local, wide = (torch.autograd.grad(y.sum(), x, retain_graph=True)[0][0] != 0 for y in result.split([4, 12]))
    assert local.any(0).sum() == wide[:4].any(0).sum() == 9 and wide[4:].any(0).float().mean() > 0.9


def test_the_channelwise_layer_joins_all_places_and_no_two_channels():
    jacobian = torch.func.jacrev(ChannelwiseLinear(3, 4))(torch.randn(1, 3, 2, 2)).view(12, 12)
    assert torch.equal(jacobian != 0, torch.block_diag(*[torch.ones(4, 4)] * 3) > 0)


def test_canny_finds_a_step_and_not_the_rim_of_a_hole():
    images, valid = torch.full((1, 3, 128, 128), -0.8), torch.ones(1, 1, 128, 128)
    images[..., 30:] = 0.8
    valid[..., 50:90, 60:100] = 0
    columns = canny_edges(images * valid, valid)[0, 0].nonzero()[:, 1]
    assert len(columns) > 100 and set(columns.tolist()) <= {29, 30}


@pytest.mark.parametrize(
    ("objective", "expected"),
    [("hinge", (-0.25, 0.25 + 1.25)), ("wasserstein", (-0.25, 0.25 - 1.75))],
)
def test_the_adversarial_objectives(objective, expected):
    real, fake = torch.tensor([3, 0.5]), torch.tensor([-0.5, 1])
    assert adversarial(nn.Identity(), [real], [fake], objective=objective) == pytest.approx(expected)


def test_feature_matching_and_r1_on_a_linear_discriminator():
    class Linear(nn.Linear):
        def forward(self, x):
            return Judgement(super().forward(x), [x, 2 * x])

    judge, real = Linear(3, 1), torch.randn(4, 3)
    plain, matched = (adversarial(judge, [real], [real + 0.5], matching=weight) for weight in (0, 10))
    assert (matched[0] - plain[0]).item() == pytest.approx(10 * (0.5 + 1)) and matched[1] == plain[1]
    torch.testing.assert_close(torch.autograd.grad(r1_penalty(judge, [real]), judge.weight)[0], 2 * judge.weight)
    with pytest.raises(UnmaskError, match="Judgement"):
        adversarial(nn.Linear(3, 1), [real], [real], matching=1)


def test_gram_matrices_and_total_variation():
    flat = torch.tensor([1.0, 3.0]).view(1, 2, 1, 1).expand(1, 2, 4, 4)
    torch.testing.assert_close(Style().describe(flat)[0], torch.tensor([[1, 3], [3, 9]]) / 2)
    ramp, hole = (0.1 * torch.arange(16)).expand(1, 3, 16, 16), F.pad(torch.ones(1, 1, 4, 4), [6] * 4)
    assert TotalVariation()(Fill(ramp, ramp, hole, {})) == pytest.approx(0.1)


def test_the_parsing_loss_waits_then_prefers_the_truth_and_reaches_the_hole():
    loss = Parsing(lambda images: images.new_zeros(1, 1152, 1, 1), start=0.5)
    truth, hole = F.interpolate(torch.rand(1, 3, 4, 4) * 2 - 1, 64), F.pad(torch.ones(1, 1, 32, 32), [16] * 4)
    wrong = torch.where(hole > 0, -truth, truth).requires_grad_()
    assert loss(Fill(truth, wrong, hole, {"progress": 0.4})) == 0
    right, mistaken = (loss(Fill(truth, x, hole, {"progress": 0.5})) for x in (truth, wrong))
    assert right < mistaken and (torch.autograd.grad(mistaken, wrong)[0] * hole).any()
