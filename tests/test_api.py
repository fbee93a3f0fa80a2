"""The Python API as a notebook uses it."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from torch.utils.data import DataLoader

import unmask
from unmask import Inpainter, MaskedPairs, Unmasker, UnmaskError, metrics
from unmask.evaluation.niqe import Niqe
from unmask.evaluation.perceptual import Lpips
from unmask.io import registry
from unmask.io.images import write_png

NOISE = np.random.default_rng(0).integers(0, 200, (3, 40, 48, 3), np.uint8)
HOLE = np.pad(np.ones((16, 16), bool), ((12, 12), (16, 16)))


class White(Inpainter):
    def __call__(self, images, holes, seeds):
        return images + holes


def nchw(pictures):
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2)


@pytest.fixture(scope="module")
def unmasker(analyser):
    return Unmasker(White(), analyser)


def test_lists_and_tensors_give_what_single_pictures_do(unmasker, masked, tmp_path):
    pictures = [masked[0].pixels, masked[0].pixels[:, ::-1].copy()]
    alone = [unmasker(x) for x in pictures]
    assert all(result.mask.any() for result in alone)
    write_png(tmp_path / "a.png", pictures[0])
    floats = (nchw(pictures) / 255).requires_grad_()
    for batch in ([tmp_path / "a.png", Image.fromarray(pictures[1])], nchw(pictures), floats):
        results = unmasker(batch)
        assert isinstance(results, list) and metrics.psnr(results, alone) > 40  # batches round differently
    assert torch.equal(unmasker(floats[0]).tensor, nchw([alone[0].photo.pixels])[0] / 255)
    assert unmasker([]) == []


def test_masks_are_one_for_all_or_one_for_each(unmasker):
    holes = np.stack([np.roll(HOLE, shift, 1) for shift in range(3)])
    for given in (list(holes), holes, torch.from_numpy(holes), torch.from_numpy(holes)[:, None].float()):
        assert np.array_equal([result.mask for result in unmasker(nchw(NOISE), given)], holes)
    assert np.array_equal([result.mask for result in unmasker(list(NOISE), HOLE)], [HOLE] * 3)
    assert [result.mask.any() for result in unmasker(NOISE[:2], [None, HOLE])] == [False, True]


def test_an_own_inpainter_is_given_as_an_instance():
    for unmasker in (Unmasker(White()), Unmasker.from_pretrained(method=White(), min_face=30)):
        pixels = unmasker(NOISE[0], HOLE).photo.pixels
        assert np.array_equal(pixels[~HOLE], NOISE[0][~HOLE]) and pixels[HOLE].mean() > 200


class GivesArray(Inpainter):
    def __call__(self, images, holes, seeds):
        return images.numpy()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda u: u(None), "not NoneType"),
        (lambda u: u(b"photo.jpg"), "not bytes"),
        (lambda u: u({"clean": NOISE[0]}), "not dict"),
        (lambda u: u([NOISE[0], 3]), r"image\[1\] must be"),
        (lambda u: u([[NOISE[0]]]), "not list"),
        (lambda u: u(np.array([["a"]])), "cannot read"),
        (lambda u: u(torch.from_numpy(NOISE)), "channels first"),
        (lambda u: u(nchw(NOISE) / 127.5 - 1), r"in \[0, 1\]"),
        (lambda u: u(nchw(NOISE) * torch.nan), r"in \[0, 1\]"),
        (lambda u: u(nchw(NOISE), [HOLE]), "length of 3"),
        (lambda u: u(NOISE[0], 1), "mask must be"),
        (lambda u: u(NOISE[0], seed="a"), "seed must be"),
        (lambda u: u(NOISE[0], samples="2"), "samples must be"),
        (lambda u: u(NOISE[0]).save(3), "path must be"),
        (lambda u: u.save_pretrained("x"), "named method"),
        (lambda u: Unmasker("gan"), "from_pretrained"),
        (lambda u: Unmasker(White), "the class White"),
        (lambda u: Unmasker(Inpainter()), "must define __call__"),
        (lambda u: Unmasker(White(), min_face="20"), "min_face must be"),
        (lambda u: Unmasker(GivesArray(), u.analyser)(NOISE[0], HOLE), "must be a tensor"),
        (lambda u: Unmasker.from_pretrained(3), "weights must be"),
        (lambda u: Unmasker.from_pretrained(method=torch.nn.Identity()), "not Identity"),
        (lambda u: Unmasker.from_pretrained(method=White(), steps=3), "steps"),
        (lambda u: Unmasker.from_pretrained(device=1.5), "device"),
        (lambda u: metrics.psnr(NOISE, 3), "length of 3"),
        (lambda u: metrics.psnr(NOISE[0], 3), "truths must be"),
        (lambda u: metrics.psnr([], []), "no pictures"),
        (lambda u: metrics.psnr(NOISE, NOISE, reduction="sum"), "reduction"),
        (lambda u: metrics.psnr(NOISE, NOISE, HOLE & False), "mask is empty"),
        (lambda u: metrics.ssim(NOISE[0], NOISE[0, :20]), "48x40, 48x20"),
        (lambda u: metrics.lpips(3, NOISE[0]), "results must be"),
        (lambda u: metrics.fid(NOISE[0], NOISE), "at least 2"),
        (lambda u: metrics.fid([1, 2], NOISE), r"results\[0\] must be"),
        (lambda u: metrics.niqe(None), "images must be"),
        (lambda u: metrics.niqe(NOISE, weights_dir=3), "weights_dir must be"),
        (lambda u: MaskedPairs(3), "root must be"),
        (lambda u: MaskedPairs("absent"), "no file or folder"),
        (lambda u: MaskedPairs(".", size="256"), "size must be"),
    ],
)
def test_a_wrong_type_is_named(unmasker, call, words):
    with pytest.raises(UnmaskError, match=words):
        call(unmasker)


def test_psnr_and_ssim_are_those_of_scikit_image_picture_by_picture():
    results = NOISE + (np.array([1, 4, 16], np.uint8)[:, None, None] * HOLE)[..., None]
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2}
    for ours, theirs in (
        (metrics.psnr, list(map(peak_signal_noise_ratio, NOISE, results, strict=True))),
        (metrics.ssim, [structural_similarity(*pair, **options) for pair in zip(NOISE, results, strict=True)]),
    ):
        assert ours(nchw(results) / 255, list(NOISE), reduction="none") == pytest.approx(theirs, abs=1e-4)
        assert ours(results, nchw(NOISE)) == pytest.approx(np.mean(theirs), abs=1e-4)
    assert metrics.psnr(results, NOISE, HOLE) == pytest.approx(20 * np.log10(255 / 4))
    assert metrics.ssim(results, NOISE, HOLE) < metrics.ssim(results, NOISE)
    assert metrics.psnr(NOISE[0], NOISE[0]) == np.inf


def test_fid_takes_sets_of_any_sizes(monkeypatch):
    """With mean colour for features, a shift of 5 levels is 3 * 5^2 away."""
    monkeypatch.setattr(registry, "fetch", lambda *_: None)
    monkeypatch.setattr(metrics, "InceptionFeatures", lambda *_: lambda batch: np.mean(batch, (1, 2)))
    real = [*NOISE, NOISE[0, :20], *NOISE[::-1] // 2]
    assert metrics.fid([x + 5 for x in real], real) == pytest.approx(75)


def test_niqe_is_the_reports(shared_weights, faces):
    pixels = faces[0][0]
    expected = Niqe(shared_weights / "niqe_pris_params.npz")(pixels)
    assert metrics.niqe(nchw([pixels]) / 255, weights_dir=shared_weights) == expected


def test_lpips_is_the_reports():
    try:
        network = Lpips(registry.fetch("vgg16"))
    except registry.DownloadError:
        pytest.skip("needs VGG16")
    ((whole, inside),) = network([NOISE[0]], NOISE[1], HOLE)
    assert metrics.lpips(nchw(NOISE[:1]) / 255, NOISE[1], device="cpu") == pytest.approx(whole)
    assert metrics.lpips(NOISE[0], NOISE[1], HOLE, device="cpu") == pytest.approx(inside)


def test_ready_pairs_are_their_files(tmp_path):
    clean, hole = NOISE[0, :, 4:44], HOLE[:, 4:44]
    files = {"clean": clean, "masked": np.where(hole[..., None], np.uint8(255), clean), "masks": hole}
    for folder, picture in files.items():
        write_png(tmp_path / folder / "a/1.png", picture)
    write_png(tmp_path / "clean/alone.png", clean)
    pairs = MaskedPairs(tmp_path, size=40)
    assert (len(pairs), pairs.names, list(pairs.left_out)) == (1, ["a/1"], ["alone"])
    assert torch.equal(pairs[0]["masked"], nchw([files["masked"]])[0] / 255)
    assert torch.equal(pairs[0]["mask"][0], torch.from_numpy(hole).float())
    for size in (16, 33, 100):
        item = MaskedPairs(tmp_path, size)[0]
        assert item["clean"].shape == (3, size, size) and 0.16 <= item["mask"].mean() < 0.3
        assert not ((item["clean"] - item["masked"]) * (1 - item["mask"])).any()


@pytest.mark.parametrize("aligned", [False, True])
def test_bare_faces_get_masks_that_depend_on_the_seed_alone(faces, tmp_path, aligned):
    write_png(tmp_path / "face.png", faces[0][0][:, 20:-20].copy())
    write_png(tmp_path / "wall.png", np.zeros((64, 64, 3), np.uint8))
    pairs = pickle.loads(pickle.dumps(MaskedPairs(tmp_path, 64, aligned)))  # as a loader's worker gets it
    assert list(pairs.left_out) == ["wall"]
    (batch,) = DataLoader(pairs, 2)
    assert {key: x.shape[1] for key, x in batch.items()} == {"clean": 3, "masked": 3, "mask": 1}
    changed = (batch["clean"] != batch["masked"]).any(1, keepdim=True)
    assert changed.float().mean() > 0.02 and batch["mask"][changed].all()
    assert torch.equal(pairs[0]["masked"], batch["masked"][0])
    pairs.seed = 1
    assert not torch.equal(pairs[0]["masked"], batch["masked"][0])


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, unmask; assert not {'torch', 'cv2', 'numpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert {"MaskedPairs", "metrics"} <= set(dir(unmask))
