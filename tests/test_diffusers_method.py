"""Tiny saved pipelines with random weights: they show that the method drives diffusers rightly, not how faces look."""

import json

import diffusers
import numpy as np
import pytest
import torch
from PIL import Image

from unmask import Unmasker, UnmaskError
from unmask.cli import main
from unmask.conventions import to_pixels
from unmask.devices import Runtime
from unmask.inpainters import load_inpainter
from unmask.io.images import read_mask, read_pixels, write_png

BLOCKS = {"block_out_channels": [8, 8], "norm_num_groups": 4, "layers_per_block": 1}


def save_pixel_pipeline(folder, safe=True, **schedule):
    types = {"down_block_types": ["DownBlock2D"] * 2, "up_block_types": ["UpBlock2D"] * 2}
    unet = diffusers.UNet2DModel(32, **BLOCKS, **types)
    diffusers.DDPMPipeline(unet, diffusers.DDPMScheduler(**schedule)).save_pretrained(folder, safe_serialization=safe)
    return folder


@pytest.fixture(scope="module")
def pixel(tmp_path_factory):
    return save_pixel_pipeline(tmp_path_factory.mktemp("pixel"))


@pytest.fixture(scope="module")
def latent(tmp_path_factory):
    """Stable Diffusion's inpainting pipeline."""
    transformers, folder = pytest.importorskip("transformers"), tmp_path_factory.mktemp("latent")
    vocabulary = {word: number for number, word in enumerate(["<|startoftext|>", "<|endoftext|>", "a</w>", "b</w>"])}
    text = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    unet = {"down_block_types": ["DownBlock2D"] * 2, "up_block_types": ["UpBlock2D"] * 2, "cross_attention_dim": 8}
    vae = {"down_block_types": ["DownEncoderBlock2D"] * 2, "up_block_types": ["UpDecoderBlock2D"] * 2}
    diffusers.StableDiffusionInpaintPipeline(
        diffusers.AutoencoderKL(**BLOCKS, **vae),
        transformers.CLIPTextModel(transformers.CLIPTextConfig(vocab_size=4, bos_token_id=0, eos_token_id=1, **text)),
        transformers.CLIPTokenizer(vocabulary, [], model_max_length=77),
        diffusers.UNet2DConditionModel(16, in_channels=9, attention_head_dim=2, **BLOCKS, **unet),
        diffusers.DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).save_pretrained(folder)
    return folder


def fill(weights, **options):
    """The picture that a pipeline is shown, its hole, and the fill."""
    inpainter, holes = load_inpainter("diffusers", weights=weights, steps=2, **options), torch.zeros(1, 1, 32, 32)
    inpainter.prepare(Runtime("cpu", tuned=False))
    holes[..., 16:, 8:24] = 1
    images = (2 * torch.rand(1, 3, 32, 32) - 1) * (1 - holes)
    return (
        Image.fromarray(to_pixels(images)[0]),
        holes[0, 0].bool().numpy(),
        to_pixels(inpainter(images, holes, [7]))[0],
    )


def test_a_latent_pipeline_fills_as_it_does_when_called_directly(latent):
    image, hole, ours = fill(latent, prompt="b", guidance_scale=3)
    pipeline, seeded = diffusers.StableDiffusionInpaintPipeline.from_pretrained(latent), torch.manual_seed(7)
    (theirs,) = pipeline("b", image, Image.fromarray(hole), num_inference_steps=2, guidance_scale=3, generator=seeded)[
        0
    ]
    np.testing.assert_allclose(ours, np.where(hole[..., None], theirs, image), atol=1)


@pytest.mark.filterwarnings("ignore:The preprocess method")
def test_so_does_a_pixel_pipeline_whose_mask_is_white_where_known(pixel):
    image, hole, ours = fill(pixel, jump_length=1, jump_n_sample=2)
    pipeline = diffusers.RePaintPipeline(
        diffusers.UNet2DModel.from_pretrained(pixel / "unet"), diffusers.RePaintScheduler()
    )
    (theirs,) = pipeline(image, Image.fromarray(~hole), 2, 0, 1, 2, torch.manual_seed(7)).images
    np.testing.assert_allclose(ours, np.where(hole[..., None], theirs, image), atol=1)


@pytest.mark.parametrize("kind", ["pixel", "latent"])
def test_sample_runs_it_and_changes_only_the_hole(kind, request, masked, tmp_path):
    write_png(tmp_path / "a.png", masked[0].pixels)
    method = ["method=diffusers", f"method.weights={request.getfixturevalue(kind)}", "method.steps=2", "samples=2"]
    assert main(["sample", f"input={tmp_path}/a.png", *method, f"output={tmp_path}/out"]) == 0
    first, second = (read_pixels(tmp_path / f"out/samples/a/{number}.png") for number in range(2))
    hole = read_mask(tmp_path / "out/masks/a.png")
    assert (first[~hole] == masked[0].pixels[~hole]).all() and (first[hole] != second[hole]).mean() > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": None}, "must name a diffusers pipeline"),
        ({"guidance_scale": 3}, "no setting guidance_scale"),
        ({"output_type": "pil"}, "no setting output_type"),
        ({"size": 30}, "multiple of 8"),
        ({"steps": 0}, "above 0"),
        ({"crop": "tight"}, "unmask or ffhq"),
    ],
)
def test_wrong_settings_are_refused(pixel, options, message):
    with pytest.raises(UnmaskError, match=message):
        load_inpainter("diffusers", **{"weights": pixel} | options)


@pytest.mark.parametrize(
    ("saved", "message"), [({"safe": False}, "safetensors"), ({"prediction_type": "sample"}, "use method=repaint")]
)
def test_so_are_pickles_and_models_that_diffusers_would_misread(tmp_path, saved, message):
    with pytest.raises(UnmaskError, match="cannot load a diffusers pipeline") as refusal:
        load_inpainter("diffusers", weights=save_pixel_pipeline(tmp_path, **saved))
    assert message in str(refusal.value.__cause__)


@pytest.mark.parametrize(
    ("entry", "file"),
    [
        ({"unet": ["mine", "Network"]}, "unet/mine.py"),
        ({"unet": ["diffusers", "UNet2DModel"]}, "unet/diffusers.py"),
        ({"_class_name": ["mine", "Pipeline"]}, "mine.py"),
    ],
)
def test_a_pipeline_cannot_bring_code(tmp_path, entry, file):
    index = save_pixel_pipeline(tmp_path) / "model_index.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | entry))
    (tmp_path / file).write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(UnmaskError, match="code"):
        load_inpainter("diffusers", weights=tmp_path)
    assert not (tmp_path / "ran").exists()


def test_it_is_not_saved_without_its_pipeline(pixel, tmp_path):
    with pytest.raises(UnmaskError, match="cannot be saved"):
        Unmasker.from_pretrained(pixel, "diffusers").save_pretrained(tmp_path / "saved")
    assert not (tmp_path / "saved").exists()
