import json
from dataclasses import replace
from pathlib import Path

import diffusers
import numpy as np
import pytest
import torch

from unmask import Unmasker, UnmaskError
from unmask.cli import main
from unmask.devices import Runtime
from unmask.faces.frame import Frame
from unmask.inpainters import load_inpainter
from unmask.inpainters.diffusion.problem import CLEAN, Problem, Schedule
from unmask.inpainters.diffusion.repaint import repaint
from unmask.io.bundle import Bundle
from unmask.io.files import CONFIG_DIR
from unmask.io.images import read_mask, read_pixels, write_png
from unmask.io.stored import SHIPPED
from unmask.networks.denoiser import FaceUNet
from unmask.networks.prior import Prior

SAMPLERS = sorted(x.stem for x in (CONFIG_DIR / "method").glob("*.yaml") if "sampler:" in x.read_text())
# google/ddpm-celebahq-256's architecture, with fewer channels.
GOOGLE = {
    "sample_size": 256,
    "block_out_channels": [4, 4, 8, 8, 16, 16],
    "norm_num_groups": 4,
    "down_block_types": ["DownBlock2D"] * 4 + ["AttnDownBlock2D", "DownBlock2D"],
    "up_block_types": ["UpBlock2D", "AttnUpBlock2D"] + ["UpBlock2D"] * 4,
    "attention_head_dim": None,
    "downsample_padding": 0,
    "flip_sin_to_cos": False,
    "freq_shift": 1,
    "norm_eps": 1e-6,
}


def save_foreign(folder, scheduler=(), **options):
    """In one folder, with pickled weights, as the oldest models are."""
    diffusers.UNet2DModel(**GOOGLE | options).save_pretrained(folder, safe_serialization=False)
    diffusers.DDPMScheduler(**dict(scheduler)).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("predicts", ["epsilon", "v_prediction", "sample"])
@pytest.mark.parametrize("variance", ["fixed_small", "learned_range"])
def test_the_adapter_reads_each_kind_of_output_as_diffusers_does(tmp_path, predicts, variance):
    settings = {"prediction_type": predicts, "variance_type": variance, "clip_sample": False}
    prior = Prior.from_pretrained(save_foreign(tmp_path, settings, out_channels=6 if "learned" in variance else 3))
    x, t = torch.randn(1, 3, 32, 32), torch.tensor(400)
    expected = prior.scheduler.step(prior.unet(x, t).sample, t, x).pred_original_sample
    clean, noise, learnt = prior(x, t)
    torch.testing.assert_close(clean, expected)
    torch.testing.assert_close(prior.scheduler.add_noise(clean, noise, t), x)
    assert (learnt is None) == (variance == "fixed_small")


def test_the_celebahq_config_runs_a_model_of_that_architecture(tmp_path, masked, monkeypatch):
    asked, folder = [], save_foreign(tmp_path / "hub")
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **_: asked.append(name) or folder)
    write_png(tmp_path / "a.png", masked[0].pixels)
    command = ["sample", f"input={tmp_path}/a.png", "method=ddnm", "prior=celebahq", "method.steps=2"]
    assert main([*command, f"output={tmp_path}/out"]) == 0
    assert asked == ["google/ddpm-celebahq-256"] and read_mask(tmp_path / "out/masks/a.png").any()


def test_diffusers_opens_the_shipped_prior():
    pipeline = diffusers.DDPMPipeline.from_pretrained(SHIPPED / "prior")
    assert np.isfinite(pipeline(num_inference_steps=2, output_type="np").images).all()


@pytest.mark.parametrize(
    ("method", "foreign", "options", "message"),
    [
        ("repaint", None, {"steps": 1001}, "more than the prior's 1000"),
        ("repaint", None, {"steps": 10}, "jump_length=10 must be less"),
        ("ddnm", None, {"steps": 0}, "whole number above 0"),
        ("ddrm", None, {"eta": 2}, "from 0 to 1"),
        ("ddrm", None, {"rate": 2}, "no setting rate"),
        ("diffusion", None, {"sigma_min": 0}, "must be above 0"),
        ("diffusion", None, {"sigma_min": 3, "sigma_max": 2}, "at most method.sigma_max"),
        ("ddnm", None, {"draft_noise": -1}, "0 or more"),
        ("repaint", {}, {"doubt": 2}, "only for priors of"),
        ("ddnm", {}, {}, "which crop"),
        ("diffusion", {}, {"crop": "ffhq"}, "not trained on known pixels"),
        ("ddnm", {"in_channels": 4}, {"crop": "ffhq"}, "RGB pixels"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(tmp_path, method, foreign, options, message):
    with pytest.raises(UnmaskError, match=message):
        load_inpainter(method, weights=None if foreign is None else save_foreign(tmp_path, **foreign), **options)


def test_a_prior_cannot_name_code_to_run(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"_class_name": "Payload"}))
    with pytest.raises(UnmaskError, match="holds Payload"):
        Prior.from_pretrained(tmp_path)


@pytest.mark.parametrize("method", SAMPLERS)
def test_a_face_depends_on_its_seed_and_not_on_its_batch(method):
    # One sampler stands for all in the finishing, whose layout can flip a pixel on the rounding in CoPaint's gradients.
    unfinished = {} if method == "diffusion" else {"draft_noise": 0}
    inpainter = load_inpainter(method, steps=3, jump_length=1, repeats=1 + ("tt" in method), **unfinished)
    inpainter.prepare(Runtime("cpu", tuned=False))
    holes = torch.zeros(3, 1, inpainter.size, inpainter.size)
    quarter = inpainter.size // 4
    holes[0, :, quarter:], holes[1:, :, 2 * quarter :, quarter:-quarter] = 1, 1
    images = 0.3 * (1 - holes).expand(-1, 3, -1, -1)
    together, alone = inpainter(images, holes, [5, 6, 7]), inpainter(images[1:2], holes[1:2], [6])
    torch.testing.assert_close(together[1:2], alone, atol=1 / 255, rtol=0)  # half a grey level
    assert not torch.equal(together[1], together[2]) and torch.equal(together * (1 - holes), images)


@pytest.mark.parametrize(
    ("size", "options", "finished"),
    [(32, {}, True), (32, {"draft_noise": 0}, False), (32, {"crop": "ffhq"}, False), (256, {}, False)],
)
def test_the_generator_finishes_only_a_small_priors_draws_in_its_own_crop(tmp_path, size, options, finished):
    options = {"weights": save_foreign(tmp_path, sample_size=size), "crop": "unmask", "steps": 1} | options
    inpainter, alone = (load_inpainter("ddrm", **options | more) for more in ({}, {"draft_noise": 0}))
    fills = []
    for method in (inpainter, alone):
        method.prepare(Runtime("cpu"))
        holes = torch.ones(1, 1, method.size, method.size).tril()
        fills.append(method(torch.zeros_like(holes).expand(-1, 3, -1, -1), holes, [0]))
    assert torch.equal(*fills) != finished and ("generator" in inpainter.pixels) == finished
    assert ("generator_weights" in inpainter.models()) == finished and f"{size} px" in inpainter.pixels


def test_the_default_sampler_calls_the_prior_at_most_eight_times(masked):
    unmasker, calls = Unmasker.from_pretrained(method="diffusion"), []
    unmasker.inpainter.prior.register_forward_hook(lambda *_: calls.append(1))
    assert unmasker(masked[0].pixels).mask.any() and 0 < len(calls) <= 8


def test_a_saved_unmasker_of_the_release_opens_with_its_doubt(tmp_path, masked):
    unet = FaceUNet(64, (16, 16, 32), doubt=2.2, least_sigma=1.1)
    scheduler = diffusers.DDPMScheduler(beta_schedule="squaredcos_cap_v2", prediction_type="sample")
    Bundle("repaint", {"doubt": 3.0, "steps": 2, "repeats": 1}).save(
        tmp_path, {"weights": Prior(unet, scheduler, "unmask")}
    )
    unmasker = Unmasker.from_pretrained(tmp_path)
    config = unmasker.inpainter.prior.unet.config
    assert (config.doubt, config.least_sigma) == (3, 1.1) and unmasker(masked[0].pixels).mask.any()


def test_samples_give_different_faces_and_a_map_of_where(masked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_png(Path("a.png"), masked[0].pixels)
    assert main(["sample", "input=a.png", "method=diffusion", "samples=3", "output=out"]) == 0
    draws, mask = np.array([read_pixels(f"out/samples/a/{n}.png") for n in range(3)]), read_mask("out/masks/a.png")
    assert (draws[0] == read_pixels("out/images/a.png")).all() and draws.std(0)[mask].mean() > 1
    np.testing.assert_allclose(
        read_pixels("out/disagreement/a.png")[..., 0], (4 * draws.std(0).mean(2)).clip(0, 255), atol=1.01
    )
    with pytest.raises(UnmaskError, match="same face each time"):
        Unmasker.from_pretrained()("a.png", samples=2)


def test_repaints_many_calls_at_low_noise_do_not_turn_a_mouth_garish(faces):
    runtime, (pixels, landmarks) = Runtime("cpu"), faces[1]
    prior = runtime.prepare(Prior.from_pretrained())
    truth, known = runtime.images([Frame.of_landmarks(landmarks).crop(pixels, prior.size)]), torch.ones(1, 1, 64, 64)
    known[..., 27:48, 20:44] = 0
    known = torch.nn.functional.interpolate(known, prior.size) > 0
    schedule = Schedule(prior.alphas_cumprod, 250, 10, 10)
    schedule.moves = schedule.moves[schedule.moves.index((39, 38)) :]
    torch.manual_seed(0)

    def denoise(x, level):
        return prior(x, torch.tensor(schedule.timesteps[level]))

    problem = Problem(truth, known, denoise, schedule, lambda: torch.randn_like(truth))
    start = [problem.diffuse(truth, CLEAN, 39)]
    with runtime.inference():
        fill = repaint(replace(problem, noise=lambda: start.pop() if start else problem.noise()))
    redness, true_redness = ((x[:, 0] - x[:, 1])[~known[:, 0]].max() for x in (fill, truth))
    assert redness < 1.5 * true_redness
