import json
import pickle

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from unmask.devices import Runtime, fold_batch_norms
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame
from unmask.io.pickled import read_tensors
from unmask.io.stored import SHIPPED
from unmask.networks.blocks import Residual
from unmask.networks.coarse import Draft
from unmask.networks.detector import DetectorNetwork
from unmask.networks.generator import Generator
from unmask.training.losses.adversarial import adversarial
from unmask.training.losses.functional import ssim

SMALL = {"size": 64, "coarse_widths": (16, 16, 32), "refining_widths": (16, 16)}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("kind", ["self", "se", "cbam", "none"])
def test_the_generator_never_sees_the_hole_nor_changes_the_rest(kind):
    generator, images = Generator(**SMALL, attention=kind), torch.rand(2, 3, 64, 64)
    holes = (torch.rand(2, 1, 64, 64) < 0.3).float()
    result = generator(images, holes)[1]
    assert torch.equal(result, generator(images.masked_fill(holes > 0, torch.nan), holes)[1])
    assert torch.equal(result * (1 - holes), images * (1 - holes))
    torch.testing.assert_close(result[1:], generator(images[1:], holes[1:])[1])


def test_the_shipped_models_keep_to_their_budgets():
    holes = torch.zeros(1, 1, 256, 256)
    holes[..., 100:232, 44:212] = 1  # a large worn mask with its straps
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        Generator.from_pretrained().fill(torch.zeros(1, 3, 256, 256), holes)
    assert counter.get_total_flops() <= 5.5e9
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*.safetensors")) <= 40e6
    assert all((folder / "README.md").is_file() for folder in SHIPPED.iterdir())


def test_a_saved_model_loads_in_half_precision(tmp_path):
    generator = Generator(**SMALL)
    generator.save_pretrained(tmp_path)
    for saved, loaded in zip(generator.parameters(), Generator.from_pretrained(tmp_path).parameters(), strict=True):
        assert torch.equal(saved.half().float(), loaded)


@pytest.mark.parametrize(("damage", "message"), [("cut", "cannot load"), ("newer", "newer unmask"), ("other", "holds")])
def test_a_damaged_or_foreign_model_is_refused(tmp_path, damage, message):
    (DetectorNetwork(16) if damage == "other" else Generator(**SMALL)).save_pretrained(tmp_path)
    config, weights = tmp_path / "config.json", tmp_path / "model.safetensors"
    if damage == "cut":
        weights.write_bytes(weights.read_bytes()[:-99])
    if damage == "newer":
        config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 99}))
    with pytest.raises(UnmaskError, match=message):
        Generator.from_pretrained(tmp_path)


def test_folding_batch_norms_keeps_the_function():
    network, images = DetectorNetwork(16), torch.randn(2, 3, 64, 64)
    network(images)
    expected = network.eval()(images)
    fold_batch_norms(network)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.modules())
    torch.testing.assert_close(network(images), expected)


def test_each_adversary_gets_only_its_own_gradient():
    judge, real, fake = torch.nn.Linear(3, 1), torch.randn(4, 3), torch.randn(4, 3, requires_grad=True)
    fooling, judging = adversarial(judge, [real], [fake])
    torch.testing.assert_close(fooling, -judge(fake).sigmoid().log().mean())
    assert torch.autograd.grad(fooling, judge.weight, allow_unused=True) == (None,)
    assert torch.autograd.grad(judging, fake, allow_unused=True) == (None,)


def test_ssim_of_flat_pictures_is_the_luminance_term():
    first, second = torch.full((1, 3, 16, 16), -0.5), torch.full((1, 3, 16, 16), 0.5)
    assert ssim(first, second) == pytest.approx((2 * 0.25 * 0.75 + 1e-4) / (0.25**2 + 0.75**2 + 1e-4), abs=1e-4)


def test_an_absent_draft_changes_nothing_and_a_faint_one_is_followed(faces):
    generator, (pixels, landmarks) = Generator.from_pretrained().requires_grad_(False), faces[0]
    truth, holes = Runtime("cpu").images([Frame.of_landmarks(landmarks).crop(pixels, 256)]), torch.zeros(1, 1, 256, 256)
    holes[..., 110:200, 70:186] = 1
    noisy = torch.nn.functional.avg_pool2d(truth, 2) + 0.3 * torch.randn(1, 3, 128, 128)
    absent, faint = (generator.fill(truth, holes, Draft(noisy, torch.tensor([x]))) for x in (torch.inf, 0.3))
    assert torch.equal(absent, generator.fill(truth, holes)) and (faint - truth).norm() < 0.8 * (absent - truth).norm()


def test_no_block_of_a_shipped_inpainter_is_dead(faces):
    images = Runtime("cpu").images([Frame.of_landmarks(landmarks).crop(x, 256) for x, landmarks in faces])
    holes, active = torch.zeros(2, 1, 256, 256), []
    holes[..., 110:200, 70:186] = 1
    generator = Generator.from_pretrained()
    for block in generator.modules():
        if isinstance(block, Residual):
            block.second.register_forward_pre_hook(lambda _, x: active.append((x[0] > 0).float().mean()))
    generator.fill(images, holes)
    assert len(active) == sum(isinstance(x, Residual) for x in generator.modules()) and min(active) > 0.005


@pytest.mark.parametrize("zipped", [False, True])
def test_old_and_new_pth_files_give_their_tensors_and_run_nothing(tmp_path, zipped):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    state = torch.nn.BatchNorm1d(3).state_dict()
    for name, content in (("good", state), ("bad", {"x": Trap()})):
        torch.save(content, tmp_path / name, _use_new_zipfile_serialization=zipped)
    torch.testing.assert_close(read_tensors(tmp_path / "good"), state)
    with pytest.raises(pickle.UnpicklingError):
        read_tensors(tmp_path / "bad")
    assert not (tmp_path / "ran").exists()
