"""The CUDA path against the CPU's."""

import numpy as np
import pytest
import torch

from unmask import Unmasker
from unmask.cli import main

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def test_the_gpu_gives_the_cpus_result(masked):
    on_cpu, on_gpu = (Unmasker.from_pretrained(device=device) for device in ("cpu", "cuda"))
    for drawn in masked:
        first, second = on_cpu(drawn.pixels), on_gpu(drawn.pixels)
        assert (first.mask & second.mask).sum() > 0.93 * (first.mask | second.mask).sum()
        assert np.abs(first.photo.pixels.astype(int) - second.photo.pixels)[drawn.solid].mean() < 6


@pytest.mark.parametrize("method", ["diffusion", "repaint-quick", "ddnm-quick", "ddrm", "copaint-quick"])
def test_every_sampler_draws_a_face_on_the_gpu(faces, masked, method):
    result = Unmasker.from_pretrained(method=method, device="cuda")(masked[0].pixels, masked[0].hole)
    before, after = (np.abs(x.astype(int) - faces[0][0]).sum() for x in (masked[0].pixels, result.photo.pixels))
    assert after < 0.6 * before


@pytest.mark.parametrize("precision", ["'no'", "bf16", "fp16"])
def test_a_gpu_run_resumes_in_every_precision(face_tree, tmp_path, precision):
    data = [f"data.root={face_tree}", f"data.cache_dir={face_tree.parent}", f"output={tmp_path}/out"]
    command = ["train", "experiment=gan-smoke", f"trainer.precision={precision}", "trainer.echo=2", *data]
    assert main([*command, "trainer.stop_after=2"]) == main([*command, "resume=true"]) == 0
    assert (tmp_path / "out/checkpoints/step-000000004.pt").is_file()
